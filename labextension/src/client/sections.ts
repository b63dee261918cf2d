/** Cuts a transcript into sections by its events' numbers, so that far ones can leave the page. */
import type { Fold } from './folds';
import type { Row } from './rows';
import type { SessionEvent } from './types';

const EVENTS_IN_SECTION = 256;

/** From one number to another, with both. */
export type Span = readonly [first: number, last: number];

/** A section that lacks turns: the events to fetch again, and how many rows it had. */
export interface Unloaded {
  events: Span;
  rows: number;
}

export function sectionOf(seq: number): number {
  return Math.floor(seq / EVENTS_IN_SECTION);
}

export function overlaps([first, last]: Span, others: readonly Span[]): boolean {
  return others.some(other => other[0] <= last && first <= other[1]);
}

/** The rows of each section, in order. A sub-agent's calls stay with the sub-agent's own row. */
export function sectioned<T extends Row | Fold>(rows: readonly T[]): Map<number, T[]> {
  const sections = new Map<number, T[]>();
  let [number, own] = [-1, [] as T[]];
  for (const each of rows) {
    const row: Row = each.type === 'fold' ? each.rows[0]! : each;
    if (sectionOf(row.first) > number && !(number >= 0 && row.type === 'tool' && row.depth > 0)) {
      sections.set((number = sectionOf(row.first)), (own = []));
    }
    own.push(each);
  }
  return sections;
}

/**
 * The turns that can be forgotten and fetched again as they were, with their events' numbers.
 *
 * A turn stays if it reaches into a `kept` section, if its start is not loaded, or if more was said
 * of it after another began, as by an undo. So does one that changed packages: a rewind lists those.
 */
export function farTurns(
  events: readonly SessionEvent[],
  kept: readonly Span[]
): Map<string, Span> {
  const spans = new Map<string, Span>();
  const [begun, needed] = [new Set<string>(), new Set<string>()];
  let latest: string | null = null;
  for (const event of events) {
    const { turn, seq } = event;
    if (turn) {
      spans.set(turn, [spans.get(turn)?.[0] ?? seq, seq]);
      if (event.type === 'turn' && event.state === 'running') {
        begun.add((latest = turn));
      }
      const late = begun.has(turn) && turn !== latest;
      if (late || (event.type === 'changes' && event.packages?.length)) {
        needed.add(turn);
      }
    }
  }
  return new Map(
    [...spans].filter(
      ([turn, [first, last]]) =>
        begun.has(turn) &&
        turn !== latest &&
        !needed.has(turn) &&
        !overlaps([sectionOf(first), sectionOf(last)], kept)
    )
  );
}

/** Where in a diff a comment is made, and where it is found again once the file has changed. */
import type { CellDiff, Diff, DiffOf, Hunk, Spot } from '../client/types';
import { trans } from '../translation';

/** The server's limits, in characters. */
const LONGEST_QUOTE = 32_000;
const LONGEST_ID = 200;

/** A cell, or the file where there is none. Without a `line`, all of it. */
export interface Found {
  cell?: string;
  line?: number;
}

function linesOf(text: string): string[] {
  return text.split(/\r?\n/);
}

function changedCells(diff: Diff): CellDiff[] {
  return diff.type === 'notebook' ? diff.cells.filter(cell => cell.status !== 'unchanged') : [];
}

/** A cell as its notebook names it. Its `id` in a diff holds for that diff alone. */
function nameOf(cell: CellDiff): Pick<Spot, 'cell' | 'cell_id'> {
  const id = (cell.after ?? cell.before)?.id;
  const number = (cell.after_index ?? cell.before_index ?? 0) + 1;
  return { cell: number, cell_id: typeof id === 'string' ? id.slice(0, LONGEST_ID) : undefined };
}

/** The lines that the diff numbers: those after the change, or before it if nothing is left. */
function numbered(diff: Diff, cell?: CellDiff): string[] {
  if (cell) {
    const source = ((cell.after ?? cell.before)?.source ?? []) as string | string[];
    return linesOf([source].flat().join(''));
  }
  return diff.type === 'text' ? linesOf(diff.after_text || diff.before_text) : [];
}

function quoted(lines: string[]): string {
  return lines.join('\n').slice(0, LONGEST_QUOTE);
}

export function spotIn(diff: Diff, id?: string, lines?: [first: number, last: number]): Spot {
  const cell = changedCells(diff).find(each => each.id === id);
  return {
    path: diff.path,
    ...(cell && nameOf(cell)),
    ...(lines && {
      line: lines[0],
      quote: quoted(numbered(diff, cell).slice(lines[0] - 1, lines[1]))
    }),
    ...((cell ? !cell.after : !!diff.before && !diff.after) && { removed: true })
  };
}

/** A hunk that only removes lines hangs from the line above them. */
export function spotOfHunk(diff: DiffOf<'text'>, hunk: Hunk): Spot {
  const last = Math.max(hunk.after_end, 1);
  const old = linesOf(diff.before_text).slice(hunk.before_start, hunk.before_end);
  const spot = spotIn(diff, undefined, [Math.min(hunk.after_start + 1, last), last]);
  return old.length > 0 ? { ...spot, replaced: quoted(old) } : spot;
}

/** Quoted lines are found at the nearest place that reads the same. `line` is the last of them. */
export function find(diff: Diff | undefined, spot: Spot): Found {
  const by = spot.cell_id ? 'cell_id' : 'cell';
  const cell = diff && changedCells(diff).find(each => nameOf(each)[by] === spot[by]);
  if (!diff || (spot.cell && !cell)) {
    return {};
  }
  const [all, wanted] = [numbered(diff, cell), spot.quote?.split('\n')];
  const distance = (at: number) => Math.abs(at + 1 - (spot.line ?? 0));
  let best: number | undefined;
  for (let at = 0; wanted && at < all.length; at++) {
    const nearer = best === undefined || distance(at) < distance(best);
    if (nearer && wanted.every((line, step) => all[at + step] === line)) {
      best = at;
    }
  }
  return { cell: cell?.id, line: wanted && best !== undefined ? best + wanted.length : undefined };
}

export function keyOf({ path, cell, cell_id, line, quote }: Spot): string {
  return JSON.stringify([path, cell_id ?? cell ?? null, line ?? null, quote ?? null]);
}

/** Such as "Cell 3 · Line 2". `end` is where its last line is now, if that is known. */
export function spotLabel({ cell, line: first, quote }: Spot, end?: number): string {
  const more = (quote ?? '').split('\n').length - 1;
  const line = end ? end - more : first;
  const last = (line ?? 0) + more;
  const lines =
    line && (last > line ? trans.__('Lines %1–%2', line, last) : trans.__('Line %1', line));
  const parts = [cell && trans.__('Cell %1', cell), lines].filter(Boolean);
  return parts.join(' · ') || trans.__('The whole file');
}

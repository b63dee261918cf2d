/**
 * One session's transcript: its last page at first, then live events, and earlier pages on request.
 * Turns that are far from every reader are forgotten, and fetched again when one comes near.
 */
import type { Api } from './api';
import { messageOf } from './errors';
import { type Row, Rows } from './rows';
import { farTurns, overlaps, sectioned, sectionOf, type Span, type Unloaded } from './sections';
import type { Socket, Subscriber } from './socket';
import type { EventPage, SessionEvent } from './types';
import { Value } from './value';

const FIRST_PAGE = 150;
const PAGE = 500;
const LARGEST_PAGE = 5000;
/** With fewer rows than this, the first of them may well be on screen. */
const SCREENFUL = 20;

export interface TranscriptView {
  rows: readonly Row[];
  /** Whether the first page has arrived. */
  loaded: boolean;
  /** The number of the first loaded event, while there are earlier ones. */
  earlier: number | null;
  /** The sections after `earlier` that lack some of their rows. */
  unloaded: ReadonlyMap<number, Unloaded>;
  error: string | null;
}

export class Transcript implements Subscriber {
  readonly view = new Value<TranscriptView>({
    rows: [],
    loaded: false,
    earlier: null,
    unloaded: new Map(),
    error: null
  });
  lastSeq = 0;

  private events: SessionEvent[] = [];
  private rows = new Rows();
  private frame = 0;
  private publishAtFrame = false;
  private loading: Promise<void> | null = null;
  private reloading = false;
  private disposed = false;
  private readonly kept = new Map<object, readonly Span[]>();

  constructor(
    private readonly session: string,
    private readonly api: Api,
    private readonly socket: Socket
  ) {
    void this.load();
  }

  /** Load the page before what is loaded, or the last page to begin with. */
  load(atLeast = 0): Promise<void> {
    return (this.loading ??= this.fetch(atLeast).finally(() => (this.loading = null)));
  }

  async loadBackTo(seq: number): Promise<void> {
    for (
      let now = this.view.get();
      (now.earlier ?? 0) > seq && !now.error && !this.disposed;
      now = this.view.get()
    ) {
      await this.load((now.earlier ?? 0) - seq);
    }
  }

  /** Say which sections a reader needs, or with null that the reader has gone. */
  keep(reader: object, sections: readonly Span[] | null): void {
    if (String(sections) !== String(this.kept.get(reader) ?? null)) {
      if (sections) {
        this.kept.set(reader, sections);
      } else {
        this.kept.delete(reader);
      }
      this.forgetFarTurns();
      void this.reload();
    }
  }

  /** Fetch again what readers need of the forgotten turns. */
  async reload(): Promise<void> {
    if (this.reloading) {
      return;
    }
    this.reloading = true;
    try {
      for (let span = this.lacking(); span && !this.disposed; span = this.lacking()) {
        this.restore(span, await this.eventsIn(span));
      }
    } catch (error) {
      this.refused(messageOf(error));
    } finally {
      this.reloading = false;
    }
  }

  private async fetch(atLeast: number): Promise<void> {
    try {
      const { loaded, earlier } = this.view.get();
      if (!loaded) {
        await this.open();
      } else if (earlier !== null) {
        this.prepend(await this.pageBefore(earlier, Math.min(PAGE + atLeast, LARGEST_PAGE)));
        this.forgetFarTurns();
      }
    } catch (error) {
      this.refused(messageOf(error));
    }
  }

  receive(events: SessionEvent[]): void {
    for (const event of events) {
      if (event.seq > this.lastSeq) {
        this.lastSeq = event.seq;
        if (mayShow(event)) {
          this.events.push(event);
          this.rows.add(event);
        }
      }
    }
    // A frame's first events are published at once, and any later ones together at its end.
    this.publishAtFrame = this.frame !== 0;
    if (!this.publishAtFrame) {
      this.frame = requestAnimationFrame(() => {
        this.frame = 0;
        if (this.publishAtFrame) {
          this.publish({});
        }
      });
      this.publish({});
    }
  }

  refused(error: string): void {
    this.publish({ error });
  }

  dispose(): void {
    this.disposed = true;
    cancelAnimationFrame(this.frame);
    this.socket.unsubscribe(this.session);
  }

  private async open(): Promise<void> {
    const page = await this.pageBefore(Number.MAX_SAFE_INTEGER, FIRST_PAGE);
    if (!this.disposed) {
      this.lastSeq = page.events.at(-1)?.seq ?? 0;
      this.prepend(page);
      this.socket.subscribe(this.session, this);
    }
  }

  /** Markdown read from its middle comes out wrong, so a page goes back to a long reply's start. */
  private async pageBefore(seq: number, limit: number): Promise<EventPage> {
    const fetchPage = (before: number, limit: number) =>
      this.api.get('/sessions/{session}/events', { session: this.session, before, limit });
    const page = await fetchPage(seq, limit);
    const [first] = page.events;
    const midReply = page.more && first !== undefined && isProse(first);
    if (!midReply || Rows.from(page.events).snapshot().length >= SCREENFUL) {
      return page;
    }
    const { events, more } = await fetchPage(first.seq, LARGEST_PAGE);
    const start = Math.max(
      events.findLastIndex(event => !isProse(event)),
      0
    );
    return { events: events.slice(start).concat(page.events), more: more || start > 0 };
  }

  private prepend({ events, more }: EventPage): void {
    const earlier = more ? (events[0]?.seq ?? null) : null;
    this.refold(events.filter(mayShow).concat(this.events), { loaded: true, earlier, error: null });
  }

  private forgetFarTurns(): void {
    const far = this.kept.size > 0 ? farTurns(this.events, [...this.kept.values()].flat()) : null;
    if (!far?.size) {
      return;
    }
    const unloaded = new Map(this.view.get().unloaded);
    const sections = sectioned(this.rows.snapshot());
    for (const [first, last] of far.values()) {
      for (let section = sectionOf(first); section <= sectionOf(last); section++) {
        const { events = [first, last], rows = sections.get(section)?.length ?? 0 } =
          unloaded.get(section) ?? {};
        unloaded.set(section, {
          events: [Math.min(first, events[0]), Math.max(last, events[1])],
          rows
        });
      }
    }
    this.refold(
      this.events.filter(event => !far.has(event.turn ?? '')),
      { unloaded }
    );
  }

  /** The events of the first few sections that a reader needs and that are not loaded. */
  private lacking(): Span | null {
    const kept = [...this.kept.values()].flat();
    const spans = [...this.view.get().unloaded]
      .filter(([section]) => overlaps([section, section], kept))
      .map(([, { events }]) => events)
      .sort((one, other) => one[0] - other[0]);
    const first = spans[0]?.[0] ?? 0;
    const ends = spans.filter(span => span[0] < first + LARGEST_PAGE).map(span => span[1]);
    return ends.length > 0 ? [first, Math.max(...ends)] : null;
  }

  private async eventsIn([first, last]: Span): Promise<SessionEvent[]> {
    let events: SessionEvent[] = [];
    for (let after = first - 1; after < last;) {
      const page = await this.api.get('/sessions/{session}/events', {
        session: this.session,
        after,
        limit: Math.min(last - after, LARGEST_PAGE)
      });
      events = events.concat(page.events);
      after = page.events.at(-1)?.seq ?? last;
    }
    return events;
  }

  private restore([first, last]: Span, fetched: SessionEvent[]): void {
    const known = new Set(this.events.map(event => event.seq));
    const events = fetched.filter(
      each => mayShow(each) && each.seq <= last && !known.has(each.seq)
    );
    const unloaded = new Map(
      [...this.view.get().unloaded].filter(
        ([, { events }]) => events[0] < first || events[1] > last
      )
    );
    this.refold(
      events.concat(this.events).sort((one, other) => one.seq - other.seq),
      { unloaded, error: null }
    );
  }

  private refold(events: SessionEvent[], change: Partial<TranscriptView>): void {
    this.events = events;
    this.rows = Rows.from(events, this.rows.snapshot());
    this.publish(change);
  }

  private publish(change: Partial<TranscriptView>): void {
    this.view.set({ ...this.view.get(), ...change, rows: this.rows.snapshot() });
  }
}

/** The session itself has its state, its queue and its usage. */
function mayShow(event: SessionEvent): boolean {
  return event.type === 'turn'
    ? event.state !== 'queued'
    : !['state', 'usage', 'launch', 'mode'].includes(event.type);
}

function isProse({ type }: SessionEvent): boolean {
  return type === 'text' || type === 'reasoning';
}

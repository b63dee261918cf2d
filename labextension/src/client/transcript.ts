/** One session's transcript: its last page at first, then live events, and earlier pages on request. */
import type { Api } from './api';
import { messageOf } from './errors';
import { type Row, Rows } from './rows';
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
  error: string | null;
}

export class Transcript implements Subscriber {
  readonly view = new Value<TranscriptView>({
    rows: [],
    loaded: false,
    earlier: null,
    error: null
  });
  lastSeq = 0;

  private events: SessionEvent[] = [];
  private rows = new Rows();
  private frame = 0;
  private publishAtFrame = false;
  private loading: Promise<void> | null = null;
  private disposed = false;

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

  private async fetch(atLeast: number): Promise<void> {
    try {
      const { loaded, earlier } = this.view.get();
      if (!loaded) {
        await this.open();
      } else if (earlier !== null) {
        this.prepend(await this.pageBefore(earlier, Math.min(PAGE + atLeast, LARGEST_PAGE)));
      }
    } catch (error) {
      this.refused(messageOf(error));
    }
  }

  receive(events: SessionEvent[]): void {
    for (const event of events) {
      if (event.seq > this.lastSeq) {
        this.lastSeq = event.seq;
        this.events.push(event);
        this.rows.add(event);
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
    const { last_seq } = await this.api.get('/sessions/{session}', { session: this.session });
    const page = await this.pageBefore(last_seq + 1, FIRST_PAGE);
    if (!this.disposed) {
      this.lastSeq = last_seq;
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
    this.events = events.concat(this.events);
    this.rows = Rows.from(this.events, this.rows.snapshot());
    this.publish({ loaded: true, earlier: more ? (events[0]?.seq ?? null) : null, error: null });
  }

  private publish(change: Partial<TranscriptView>): void {
    this.view.set({ ...this.view.get(), ...change, rows: this.rows.snapshot() });
  }
}

function isProse({ type }: SessionEvent): boolean {
  return type === 'text' || type === 'reasoning';
}

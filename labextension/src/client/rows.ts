/** Folds a transcript's events into the rows that a reader sees. */
import type { EventOf, Person, SessionEvent } from './types';
import { foldVariables, NO_VARIABLES, type TurnVariables } from './variables';

/** How much of a running tool's output is kept, in characters from its end. */
const LIVE_OUTPUT = 256 * 1024;

/** A request and its answer. The first is null until its page is loaded, the second if withdrawn. */
export interface Answered {
  request: EventOf<'request'> | null;
  answer: EventOf<'answer'> | null;
}

/** A turn's latest undo, and whether a redo has come since. */
interface Undoing {
  undo: EventOf<'undo' | 'redo'> | null;
  redone: boolean;
}

/** What one person has undone or redone, in one go or in several, of turns before the latest. */
interface EarlierUndo {
  author: Person;
  redo: boolean;
  paths: string[];
  variables: string[];
}

type Content =
  | { type: 'prompt'; event: EventOf<'prompt'>; steers: boolean }
  | { type: 'text' | 'reasoning'; text: string }
  | { type: 'tool'; event: EventOf<'tool'>; output: string; approvals: Answered[]; depth: number }
  | { type: 'plan'; event: EventOf<'plan'> }
  | ({ type: 'answer' } & Answered)
  | ({ type: 'changes'; event: EventOf<'changes'>; variables: TurnVariables } & Undoing)
  | ({ type: 'earlierUndo' } & EarlierUndo)
  | { type: 'artifacts'; event: EventOf<'artifacts'> }
  | { type: 'task'; event: EventOf<'task'> }
  | { type: 'notice'; event: EventOf<'notice'> }
  | { type: 'end'; event: EventOf<'turn'> };

/** A row is never changed, only replaced. `first` and `last` number the events that made it. */
export type Row = Content & { key: string; turn: string | null; first: number; last: number };
export type RowOf<T extends Row['type']> = Row & { type: T };

function newCard(event: EventOf<'changes'>): Content & { type: 'changes' } {
  return { type: 'changes', event, variables: NO_VARIABLES, undo: null, redone: false };
}

export class Rows {
  private readonly list: Row[] = [];
  private readonly index = new Map<string, number>();
  private readonly requests = new Map<string, EventOf<'request'>>();
  /** Output of calls whose `tool` event lies in a page that is not loaded. */
  private readonly strayOutput = new Map<string, string>();
  private readonly prompted = new Set<string | null>();
  private readonly runningTools = new Set<string>();
  /** The places in `list` of each sub-agent's calls, by the key of the sub-agent's row. */
  private readonly below = new Map<string, number[]>();
  /** How many sub-agents lie above a call, for the calls that have any. */
  private readonly depths = new Map<string, number>();

  /**
   * Fold events from the start. A row that comes out as it was in `known` stays the same object,
   * so loading an earlier page redraws only what that page touches.
   */
  static from(events: readonly SessionEvent[], known: readonly Row[] = []): Rows {
    const rows = new Rows();
    events.forEach(event => rows.add(event));
    for (const old of known) {
      const at = rows.index.get(old.key) ?? -1;
      const now = rows.list[at];
      const moved =
        (old.type === 'tool' && old.depth !== (rows.depths.get(old.key) ?? 0)) ||
        (old.type === 'prompt' && now?.type === 'prompt' && old.steers !== now.steers);
      if (!moved && rows.list[at]?.first === old.first && rows.list[at].last === old.last) {
        rows.list[at] = old;
      }
    }
    return rows;
  }

  /** The rows in reading order, in which a sub-agent's calls follow its own row. */
  snapshot(): readonly Row[] {
    if (this.below.size === 0) {
      return this.list.slice();
    }
    const rows: Row[] = [];
    const add = (row: Row) => {
      rows.push(row);
      this.below.get(row.key)?.forEach(at => add(this.list[at]!));
    };
    this.list.forEach(row => this.depths.has(row.key) || add(row));
    return rows;
  }

  add(event: SessionEvent): void {
    const own = String(event.seq);
    switch (event.type) {
      case 'prompt':
        return this.addPrompt(event);
      case 'notice':
        return this.addNotice(event);
      case 'artifacts':
        return this.put(own, event, { type: 'artifacts', event });
      case 'task':
        return this.put(own, event, { type: 'task', event });
      case 'plan':
        return this.put(`plan:${event.turn}`, event, { type: 'plan', event });
      case 'text':
      case 'reasoning':
        return this.addText(event);
      case 'tool':
        return this.addTool(event);
      case 'tool_output':
        return this.addOutput(event);
      case 'request':
        return void this.requests.set(event.request, event);
      case 'answer':
      case 'withdrawn':
        return this.addAnswer(event);
      case 'changes':
        return this.addChanges(event);
      case 'undo':
      case 'redo':
        this.addUndo(event);
        return this.addEarlierUndo(event);
      case 'variables':
        return this.addVariables(event);
      case 'variables_undo':
        this.addVariables(event);
        return this.addEarlierUndo(event);
      case 'turn':
        return this.addTurn(event);
    }
  }

  private get(key: string): Row | undefined {
    return this.list[this.index.get(key) ?? -1];
  }

  private put(key: string, event: SessionEvent, content: Content, first = event.seq): void {
    const at = this.index.get(key) ?? this.list.length;
    this.index.set(key, at);
    first = Math.min(this.list[at]?.first ?? first, first);
    this.list[at] = { ...content, key, turn: event.turn, first, last: event.seq };
  }

  /** A turn's second prompt steers it. */
  private addPrompt(event: EventOf<'prompt'>): void {
    const steers = this.prompted.has(event.turn);
    this.prompted.add(event.turn);
    this.put(String(event.seq), event, { type: 'prompt', event, steers });
  }

  /** Of several retries in a row, only the last shows. */
  private addNotice(event: EventOf<'notice'>): void {
    const last = this.list.at(-1);
    const again =
      event.retry_in != null &&
      last?.type === 'notice' &&
      last.event.retry_in != null &&
      last.turn === event.turn;
    this.put(again ? last.key : String(event.seq), event, { type: 'notice', event });
  }

  private addText(event: EventOf<'text' | 'reasoning'>): void {
    const { type, text } = event;
    // A reply stays one piece of Markdown, though a task ends, a sub-agent acts or someone undoes.
    const last = this.list.findLast(
      row =>
        row.type !== 'task' &&
        row.type !== 'earlierUndo' &&
        !(row.type === 'artifacts' && !row.turn) &&
        !this.depths.has(row.key)
    );
    if (last?.type === type && last.turn === event.turn) {
      this.put(last.key, event, { type, text: last.text + text });
    } else if (text.trim()) {
      this.put(String(event.seq), event, { type, text });
    }
  }

  private addTool(event: EventOf<'tool'>): void {
    const key = `tool:${event.turn}:${event.call}`;
    const old = this.get(key);
    const sofar = old?.type === 'tool' ? old.output : this.strayOutput.get(key);
    const approvals = old?.type === 'tool' ? old.approvals : [];
    const parent = !old && event.parent && this.get(`tool:${event.turn}:${event.parent}`);
    if (parent) {
      this.below.set(parent.key, [...(this.below.get(parent.key) ?? []), this.list.length]);
      this.depths.set(key, (this.depths.get(parent.key) ?? 0) + 1);
    }
    const [output, depth] = [event.output ?? sofar ?? '', this.depths.get(key) ?? 0];
    this.put(key, event, { type: 'tool', event, output, approvals, depth });
    if (event.status === 'running') {
      this.runningTools.add(key);
    } else {
      this.runningTools.delete(key);
    }
  }

  private addOutput(event: EventOf<'tool_output'>): void {
    const key = `tool:${event.turn}:${event.call}`;
    const old = this.get(key);
    if (old?.type === 'tool') {
      this.put(key, event, { ...old, output: (old.output + event.text).slice(-LIVE_OUTPUT) });
    } else {
      const output = (this.strayOutput.get(key) ?? '') + event.text;
      this.strayOutput.set(key, output.slice(-LIVE_OUTPUT));
    }
  }

  private addAnswer(event: EventOf<'answer' | 'withdrawn'>): void {
    const request = this.requests.get(event.request) ?? null;
    const answer = event.type === 'answer' ? event : null;
    const call = request?.kind === 'approval' && this.get(`tool:${request.turn}:${request.call}`);
    if (call && call.type === 'tool') {
      const approvals = [...call.approvals, { request, answer }];
      this.put(call.key, event, { ...call, approvals }, request.seq);
    } else if (request || answer) {
      this.put(String(event.seq), event, { type: 'answer', request, answer }, request?.seq);
    }
  }

  /** A job that writes after its turn has ended brings a further event, for the same card. */
  private addChanges(event: EventOf<'changes'>): void {
    const key = `changes:${event.turn}`;
    const card = this.get(key);
    const lists = [event.unprotected, event.outside, event.packages, event.git];
    if (card?.type === 'changes') {
      this.put(key, event, { ...card, event });
    } else if (event.total > 0 || lists.some(list => list?.length)) {
      this.put(key, event, newCard(event));
    }
  }

  /** A turn that changed only variables gets a card too. */
  private addVariables(event: EventOf<'variables' | 'variables_undo'>): void {
    const key = `changes:${event.turn}`;
    const { seq, time, turn } = event;
    const known = this.get(key);
    if (known?.type === 'changes' || event.type === 'variables') {
      const card =
        known?.type === 'changes'
          ? known
          : newCard({ type: 'changes', seq, time, turn, changes: [], unprotected: [], total: 0 });
      this.put(key, event, { ...card, variables: foldVariables(card.variables, event) });
    }
  }

  private addUndo(event: EventOf<'undo' | 'redo'>): void {
    const card = this.get(`changes:${event.turn}`);
    if (card?.type === 'changes') {
      const redone = event.type === 'redo';
      this.put(card.key, event, { ...card, undo: redone ? card.undo : event, redone });
    }
  }

  private addEarlierUndo(event: EventOf<'undo' | 'redo' | 'variables_undo'>): void {
    const { author, turn } = event;
    const [redo, paths, variables] =
      event.type === 'variables_undo'
        ? [!event.undone, [], event.variables.map(({ name }) => name)]
        : [event.type === 'redo', event.applied, []];
    const latest = this.list.findLast(row => row.turn && row.type !== 'earlierUndo');
    if (!turn || latest?.turn === turn || paths.length + variables.length === 0) {
      return;
    }
    const last = this.list.at(-1);
    const same =
      last?.type === 'earlierUndo' && last.redo === redo && last.author.username === author.username
        ? last
        : undefined;
    const both = (known: string[] = [], more: string[]) => [...new Set([...known, ...more])];
    this.put(same?.key ?? String(event.seq), event, {
      type: 'earlierUndo',
      author,
      redo,
      paths: both(same?.paths, paths),
      variables: both(same?.variables, variables)
    });
  }

  private addTurn(event: EventOf<'turn'>): void {
    if (event.state === 'queued' || event.state === 'running') {
      return;
    }
    // An agent that crashed or was killed never reports the end of its calls.
    for (const key of this.runningTools) {
      const row = this.get(key);
      if (row?.type === 'tool' && row.turn === event.turn) {
        this.put(key, event, { ...row, event: { ...row.event, status: 'interrupted' } });
        this.runningTools.delete(key);
      }
    }
    if (event.state === 'failed' || event.state === 'interrupted') {
      this.put(String(event.seq), event, { type: 'end', event });
    }
  }
}

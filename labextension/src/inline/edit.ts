/** One edit in a cell, from the prompt to Keep or Reject. Each prompt is an ordinary turn. */
import { PathExt } from '@jupyterlab/coreutils';
import { NotebookActions } from '@jupyterlab/notebook';

import { messageOf, refusedWith } from '../client/errors';
import type { CellDiff, Outcome, Turn } from '../client/types';
import { Value } from '../client/value';
import { trans } from '../translation';
import { undoTurns } from '../undo/actions';
import type { CellBox, Key } from './box';
import { CellDiffs, isEdited, widgetOf } from './diffs';
import { type InlineServices, ownerOf, sessionFor } from './session';

export interface EditState {
  session: string | null;
  /** The prompt that the agent is at, and its turn once the server has it. */
  asked: { text: string; turn: string | null } | null;
  /** The turns that have ended since the last Keep or Reject. */
  turns: Turn[];
  /** The cells that they edited. */
  cells: CellDiff[];
  /** Whether a Keep or a Reject is under way. */
  deciding: boolean;
  error: string | null;
}

const UNDECIDED = { turns: [], cells: [], deciding: false, error: null };

export class CellEdit {
  readonly state = new Value<EditState>({ session: null, asked: null, ...UNDECIDED });

  private readonly diffs = new CellDiffs();
  private stopping = false;
  private looking = Promise.resolve();

  constructor(
    readonly box: CellBox,
    private readonly services: InlineServices
  ) {
    services.client.sessions.changed.connect(this.look);
    box.moved.connect(() => this.diffs.show(box.panel.content, this.state.get().cells));
    box.closed.connect(() => {
      services.client.sessions.changed.disconnect(this.look);
      services.panels.elsewhere.delete(box.node);
      this.diffs.clear();
    });
    box.listen(key => this.pressed(key));
  }

  /** The notebook as its session names it, which differs in a private copy. */
  get path(): string {
    const { localPath } = this.box.panel.context;
    const owner = ownerOf(this.services, localPath);
    return owner ? PathExt.relative(owner.files_at, localPath) : localPath;
  }

  /** What the turns changed beside this notebook's cells. */
  get others(): string[] {
    const { turns } = this.state.get();
    const files = turns.flatMap(turn => [...turn.changes, ...turn.outside]).map(each => each.path);
    const variables = turns.flatMap(turn => turn.variables).map(each => each.name);
    return [...new Set([...files.filter(path => path !== this.path), ...variables])];
  }

  async send(): Promise<void> {
    const { box, services } = this;
    const { text } = box;
    const { asked, deciding, session: known } = this.state.get();
    if (asked || deciding || !text.trim()) {
      return;
    }
    box.text = '';
    this.stopping = false;
    this.update({ asked: { text, turn: null }, error: null });
    try {
      const still = services.client.sessions.get().get(known ?? '');
      const { id: session } = still ?? (await sessionFor(services, box.panel.context.localPath));
      this.update(still ? {} : { session, ...UNDECIDED });
      if (!box.isClosed) {
        services.panels.elsewhere.set(box.node, session);
      }
      const body = { text, context: [{ ...box.reference(), path: this.path }] };
      const { turn } = await services.client.api.post('/sessions/{session}/prompts', {
        session,
        body
      });
      this.update({ asked: { text, turn } });
      this.look();
      if (this.stopping) {
        await this.stop();
      }
    } catch (error) {
      this.giveBack(text, messageOf(error));
    }
  }

  /** Interrupts the turn, or withdraws a prompt that still waits behind another. */
  async stop(): Promise<void> {
    const { api } = this.services.client;
    const { session, asked } = this.state.get();
    this.stopping = true; // The prompt may still be on its way.
    if (!session || !asked?.turn) {
      return;
    }
    const { turn } = asked;
    const interruptIfRunning = async (error: unknown) => {
      if (!refusedWith(error, 409)) {
        throw error;
      }
      if ((await api.get('/sessions/{session}', { session })).running === turn) {
        await api.act(session, 'interrupt');
      }
    };
    await api
      .delete('/sessions/{session}/turns/{turn}', { session, turn })
      .catch(interruptIfRunning)
      .catch(error => this.update({ error: messageOf(error) }));
  }

  keep(run: boolean): Promise<void> {
    const { content, sessionContext } = this.box.panel;
    return this.decide(async (session, turns) => {
      const cells = this.state.get().cells.flatMap(diff => widgetOf(content, diff) ?? []);
      const body = { turns, paths: [this.path] };
      await this.services.client.api.post('/sessions/{session}/review/keep', { session, body });
      this.finish();
      if (run) {
        void NotebookActions.runCells(content, cells, sessionContext);
      }
    });
  }

  /** There is a preview only if more than the diff on view would be taken back. */
  reject(): Promise<void> {
    const { services } = this;
    return this.decide(async (session, turns) => {
      const outcome = await (this.others.length > 0
        ? undoTurns(services, session, { turns }, trans.__('Reject this edit?'))
        : services.client.api.post('/sessions/{session}/review/undo', {
            session,
            body: { turns }
          }));
      if (outcome?.complete) {
        this.finish();
      } else if (outcome) {
        throw new Error(trans.__('Not all of it could be taken back. %1', causeIn(outcome)));
      }
    });
  }

  private pressed(key: Key): void {
    const { asked, cells } = this.state.get();
    if (key === 'escape') {
      void (asked ? this.stop() : this.box.close());
    } else if (this.box.text.trim()) {
      void this.send();
    } else if (key === 'run' && cells.length > 0) {
      void this.keep(true);
    }
  }

  private async decide(act: (session: string, turns: string[]) => Promise<void>): Promise<void> {
    const { session, turns, asked, deciding } = this.state.get();
    if (session && !asked && !deciding) {
      this.update({ deciding: true, error: null });
      const ids = turns.map(turn => turn.id);
      await act(session, ids).catch(error => this.update({ error: messageOf(error) }));
      this.update({ deciding: false });
    }
  }

  /** The box stays for someone who has begun to type the next prompt. */
  private finish(): void {
    this.update(UNDECIDED);
    this.box.selection.set(null);
    if (this.box.text) {
      this.diffs.clear();
    } else {
      this.box.close();
    }
  }

  private readonly look = (): void => {
    const { client } = this.services;
    const look = async (): Promise<void> => {
      const { session, asked } = this.state.get();
      if (!session || !asked?.turn) {
        return;
      }
      const { text, turn: id } = asked;
      const now = client.sessions.get().get(session);
      if (!now) {
        return this.giveBack(text, trans.__('The session was deleted.'));
      }
      if (now.running === id || now.queue.some(({ turn }) => turn === id)) {
        return;
      }
      const turn = await client.api.get('/sessions/{session}/turns/{turn}', { session, turn: id });
      if (turn.joined) {
        this.update({ asked: { text, turn: turn.joined } });
        return look();
      }
      if (turn.state !== 'queued' && turn.state !== 'running') {
        await this.ended(session, turn, text);
      }
    };
    this.looking = this.looking.then(look).catch(error => this.update({ error: messageOf(error) }));
  };

  private async ended(session: string, turn: Turn, text: string): Promise<void> {
    const { path, box } = this;
    const turns = [...this.state.get().turns, turn];
    const edits = turns.filter(each => each.changes.some(change => change.path === path));
    let [cells, error]: [CellDiff[], string | null] = [[], turn.error];
    try {
      const query = { session, path, turns: edits.map(each => each.id).join() };
      const diff =
        edits.length > 0 &&
        (await this.services.client.api.get('/sessions/{session}/review/diff', query));
      cells = diff && diff.type === 'notebook' ? diff.cells.filter(isEdited) : [];
    } catch (failure) {
      error ??= trans.__('Could not load the change: %1', messageOf(failure));
    }
    this.update({ asked: null, turns, cells, error });
    if (turn.state === 'completed') {
      box.selection.set(null);
    } else {
      this.giveBack(text, error);
    }
    if (!box.isClosed) {
      this.diffs.show(box.panel.content, cells);
    }
  }

  /** Put a prompt that came to nothing back, ahead of what has been typed since. */
  private giveBack(text: string, error: string | null): void {
    this.box.text = this.box.text ? `${text}\n${this.box.text}` : text;
    this.update({ asked: null, error });
  }

  private update(change: Partial<EditState>): void {
    this.state.set({ ...this.state.get(), ...change });
  }
}

function causeIn({ conflicts, failed, skipped }: Outcome): string {
  return [...conflicts, ...failed, ...skipped][0]?.reason ?? '';
}

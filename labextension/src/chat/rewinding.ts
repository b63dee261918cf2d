/** Rewinding a conversation and undoing that, each after a preview. */
import type { Outcome, PackageChange, Rewind, Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import type { ChatHandle } from '../panels/context';
import { trans } from '../translation';
import { previewAndApply } from '../undo/dialogs';

export function isRewound({ rewinds }: Session, turn: string): boolean {
  return rewinds.some(rewind => rewind.turns.includes(turn));
}

/**
 * Resolves to null if the person does not agree.
 *
 * @param sending Whether the text is sent in the turn's place.
 * @param takeText Called once the person has agreed, just before the rewind itself.
 */
export function rewindTo(
  chat: ChatHandle,
  turn: string,
  sending: boolean,
  takeText: () => string
): Promise<Outcome | null> {
  const { id: session, client } = chat;
  let turns: string[] | undefined; // once they are rewound
  return previewAndApply({
    title: trans.__('Go back to before this prompt?'),
    note: trans.__(
      'The agent forgets this turn and all later ones, and their changes are undone. People’s work stays, and the rewind can be undone.'
    ),
    accept: sending ? trans.__('Rewind and Send') : trans.__('Rewind'),
    always: true,
    packages: packagesSince(chat, turn),
    operation: async request => {
      if (turns) {
        // Only the files that were held back are left to do.
        const body = { ...request, turns };
        return client.api.post('/sessions/{session}/review/undo', { session, body });
      }
      const text = request.preview ? undefined : takeText();
      // The preview names the jobs that end.
      const body = { ...request, text: sending ? text : undefined, end_jobs: true };
      const outcome = await client.api.post('/sessions/{session}/turns/{turn}/rewind', {
        session,
        turn,
        body
      });
      turns = request.preview ? undefined : outcome.turns;
      return outcome;
    }
  });
}

export function undoRewind({ client, commands }: ChatHandle, { id: restore }: Rewind) {
  return previewAndApply({
    title: trans.__('Bring the rewound turns back?'),
    accept: trans.__('Undo Rewind'),
    always: true,
    operation: request =>
      client.api.post('/history/restores/{restore}/undo', {
        restore,
        body: { ...request, end_jobs: true }
      }),
    resolve: paths => commands.execute(CommandIDs.resolve, { restore, paths, redo: true })
  });
}

/** What the turn and the later ones did to packages, all told. */
function packagesSince({ id, client }: ChatHandle, turn: string): PackageChange[] {
  const { transcript, lease } = client.watch(id);
  const { rows } = transcript.view.get();
  lease.dispose();
  const session = client.sessions.get().get(id);
  const byName = new Map<string, PackageChange>();
  for (const row of rows.slice(rows.findIndex(each => each.turn === turn))) {
    if (row.type === 'changes' && !(session && isRewound(session, row.turn ?? ''))) {
      for (const change of row.event.packages ?? []) {
        byName.set(change.name, { ...(byName.get(change.name) ?? change), after: change.after });
      }
    }
  }
  return [...byName.values()].filter(({ before, after }) => before !== after);
}

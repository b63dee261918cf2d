/** Undoing and redoing turns, each after a preview. */
import type { TranslationBundle } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import type { StandingUndo, Undoing } from '../client/history';
import type { Outcome } from '../client/types';
import { previewAndApply } from './outcome';

interface Tools {
  client: AgentsClient;
  trans: TranslationBundle;
}

export function undoTurns(
  { client, trans }: Tools,
  session: string,
  which: Undoing,
  title: string
): Promise<Outcome | null> {
  const undo = (also: string[]) => (preview: boolean) =>
    client.historyApi.undo(session, { ...which, also, preview });
  const wider = ({ skipped }: Outcome) => {
    const doubtful = skipped.filter(entry => entry.ambiguous).map(entry => entry.path);
    const label = trans._n(
      'Include %1 ambiguous change, which may not be the agent’s',
      'Include %1 ambiguous changes, which may not be the agent’s',
      doubtful.length
    );
    return doubtful.length > 0 ? { label, operation: undo(doubtful) } : undefined;
  };
  return previewAndApply({ title, accept: trans.__('Undo'), operation: undo([]), wider }, trans);
}

export function redo({ client, trans }: Tools, undo: StandingUndo): Promise<Outcome | null> {
  return previewAndApply(
    {
      title:
        undo.turns > 1
          ? trans.__('Redo the %1 turns that were undone together?', undo.turns)
          : trans.__('Redo what was last undone?'),
      accept: trans.__('Redo'),
      operation: preview => client.historyApi.undoRestore(undo.restore, preview)
    },
    trans
  );
}

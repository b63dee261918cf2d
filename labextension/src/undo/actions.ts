/** Undoing turns and taking restores back, each after a preview. */
import type { Outcome, PackageChange, UndoRequest } from '../client/types';
import { CommandIDs } from '../common/commands';
import type { Services } from '../common/services';
import { trans } from '../translation';
import { previewAndApply } from './dialogs';

/** @param packages What the turns did to packages. */
export function undoTurns(
  { client }: Services,
  session: string,
  which: UndoRequest,
  title: string,
  packages?: readonly PackageChange[]
): Promise<Outcome | null> {
  return previewAndApply({
    title,
    packages,
    resolvedLater: true,
    accept: which.spare_kept ? trans.__('Reject') : trans.__('Undo'),
    operation: request =>
      client.api.post('/sessions/{session}/review/undo', {
        session,
        body: { ...which, ...request }
      })
  });
}

/** @param redo Whether the restore was an undo of turns. */
export function takeBack(
  { client, commands }: Services,
  restore: string,
  { title, redo = false, always = false }: { title: string; redo?: boolean; always?: boolean }
): Promise<Outcome | null> {
  return previewAndApply({
    title,
    accept: redo ? trans.__('Redo') : trans.__('Undo'),
    operation: body => client.api.post('/history/restores/{restore}/undo', { restore, body }),
    resolve: paths => commands.execute(CommandIDs.resolve, { restore, paths, redo }),
    always
  });
}

export function redo(
  services: Services,
  { restore, turns = 1 }: { restore: string; turns?: number }
) {
  const title =
    turns > 1
      ? trans.__('Redo the %1 turns that were undone together?', turns)
      : trans.__('Redo what was undone?');
  return takeBack(services, restore, { title, redo: true });
}

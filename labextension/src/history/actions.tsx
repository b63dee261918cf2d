/** Restoring, recovering, naming checkpoints and erasing, each with its question and its report. */
import { Dialog, Notification, showDialog } from '@jupyterlab/apputils';
import React from 'react';

import type { Outcome, Restore, Version } from '../client/types';
import { askForText } from '../common/askForText';
import { Callout } from '../common/controls';
import { momentLabel } from '../common/measures';
import { PathList } from '../common/PathList';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { takeBack } from '../undo/actions';
import { type Operation, previewAndApply, type Proposal, reportTroubles } from '../undo/dialogs';
import { countLabel } from '../undo/words';
import type { ViewServices } from '../views/context';

const TOAST_MS = 8000;

/** Say that files were put back, and offer the way back from that. */
function offerUndo(view: ViewServices, { id, actions = [], complete }: Outcome): void {
  if (id && actions.length > 0) {
    const callback = () => void attempt(trans.__('Could not undo'), undoRestore(view, id));
    const count = countLabel(actions);
    Notification.emit(
      complete
        ? trans.__('Restored %1', count)
        : trans.__('Restored %1, but not everything', count),
      complete ? 'success' : 'warning',
      { autoClose: TOAST_MS, actions: [{ label: trans.__('Undo'), callback }] }
    );
  }
}

async function restore(view: ViewServices, proposal: Omit<Proposal, 'accept'>): Promise<boolean> {
  const accept = trans.__('Restore');
  const onApplied = (outcome: Outcome) => offerUndo(view, outcome);
  return (await previewAndApply({ ...proposal, accept, onApplied })) !== null;
}

export interface Moment {
  checkpoint: string;
  time: string;
  /** The folder to restore. The dialog has a tick that widens this to the whole project. */
  folder?: string;
  /** Whether nothing but that folder is offered. */
  only?: boolean;
}

export function restoreCheckpoint(view: ViewServices, { checkpoint, time, folder, only }: Moment) {
  const { client } = view;
  const of =
    (paths?: string[]): Operation =>
    request =>
      client.api.post('/history/restores', { body: { checkpoint, paths, ...request } });
  const label = trans.__('Restore the whole project, not only %1', folder);
  return restore(view, {
    title: only
      ? trans.__('Restore %1 to %2?', folder, momentLabel(time))
      : trans.__('Restore to %1?', momentLabel(time)),
    note: trans.__('Everyone’s later work on these files is replaced. You can undo this.'),
    operation: of(folder ? [folder] : undefined),
    wider: folder && !only ? { label, operation: of() } : undefined
  });
}

/** @param path The file's present name, which the version may not have had. */
export function restoreVersion(view: ViewServices, { id, time, type }: Version, path: string) {
  const { client } = view;
  const words =
    type === 'folder'
      ? {
          title: trans.__('Restore %1?', path),
          note: trans.__('It comes back with all that was in it when it was deleted.')
        }
      : {
          title: trans.__('Restore the version of %1?', momentLabel(time)),
          note: trans.__('It becomes the newest version. The present one stays in history.')
        };
  return restore(view, {
    ...words,
    operation: request =>
      client.api.post('/history/restores', { body: { version: id, paths: [path], ...request } })
  });
}

/** Bring deleted files back. That overwrites nothing, so there is no preview. */
export async function recover(view: ViewServices, what: { paths?: string[]; deletion?: string }) {
  const { client } = view;
  const notice = Notification.emit(trans.__('Bringing files back…'), 'in-progress', {
    autoClose: false
  });
  const outcome = await client.api
    .post('/history/recoveries', { body: what })
    .finally(() => Notification.dismiss(notice));
  reportTroubles(outcome);
  offerUndo(view, outcome);
}

export function undoRestore(view: ViewServices, id: string, redo = false) {
  const title = redo ? trans.__('Redo what was undone?') : trans.__('Undo this restore?');
  return takeBack(view, id, { title, redo, always: true });
}

export function finishRestore({ client }: ViewServices, { id }: Restore) {
  return previewAndApply({
    title: trans.__('Finish this restore?'),
    accept: trans.__('Finish'),
    operation: body => client.api.post('/history/restores/{restore}/finish', { restore: id, body }),
    always: true
  });
}

export async function nameCheckpoint({ client }: ViewServices): Promise<void> {
  const stored = await askForText({
    title: trans.__('New Checkpoint'),
    label: trans.__('A name for the project as it is now'),
    accept: trans.__('Create'),
    optional: true,
    submit: label => client.api.post('/history/checkpoints', { body: { label } })
  });
  if (stored) {
    Notification.success(trans.__('Checkpoint stored'), { autoClose: 2000 });
  }
}

export async function purge({ client }: ViewServices, path: string, exists = true) {
  const { button, isChecked } = await showDialog({
    title: trans.__('Erase this history for good?'),
    body: (
      <div className="jp-Agents-dialog">
        <code>{path}</code>
        <p>
          {trans.__(
            'Its versions are erased for everyone, and no undo or restore can bring them back. The project’s files are not touched.'
          )}
        </p>
      </div>
    ),
    checkbox: exists ? { label: trans.__('Keep the present version'), checked: true } : null,
    buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: trans.__('Erase') })],
    defaultButton: 0
  });
  if (!button.accept) {
    return;
  }
  const { versions, ...held } = await client.api.post('/history/purge', {
    body: { path, keep_current: !!isChecked }
  });
  const copies = held.copies.filter(copy => copy !== path); // That one was kept on purpose.
  const erased = trans._n('Erased %1 version', 'Erased %1 versions', versions);
  if (copies.length === 0) {
    Notification.success(erased, { autoClose: TOAST_MS });
    return;
  }
  await showDialog({
    title: erased,
    body: (
      <div className="jp-Agents-dialog">
        <Callout
          level="warning"
          text={trans.__('History still holds the same contents as versions of these paths.')}
        />
        <PathList entries={copies} />
      </div>
    ),
    buttons: [Dialog.okButton()]
  });
}

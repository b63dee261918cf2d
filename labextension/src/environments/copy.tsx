/** What can be done with a disposable session's copy: apply it, branch it, discard it. */
import { Dialog, InputDialog, Notification, showDialog } from '@jupyterlab/apputils';
import React from 'react';

import { messageOf, nullOn, refusedWith } from '../client/errors';
import type { Copy, Outcome, PathReason, Session } from '../client/types';
import { Callout } from '../common/controls';
import { agrees } from '../common/dialog';
import { PathList } from '../common/PathList';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { confirmEnding } from '../panels/confirmEnding';
import { trans } from '../translation';
import { takeBack } from '../undo/actions';
import { reportTroubles } from '../undo/dialogs';

export function describe(changes: Copy['changes']): PathReason[] {
  const kinds = {
    added: trans.__('added'),
    modified: trans.__('changed'),
    deleted: trans.__('deleted')
  };
  return changes.map(({ path, kind, what, branch }) => {
    const did = {
      file: kinds[kind],
      commits: trans.__('commits, which only a branch can keep'),
      uncovered: trans.__('%1, and never applied: an environment, a cache or settings', kinds[kind])
    }[what];
    return { path, reason: branch ? trans.__('%1; on the branch `%2`', did, branch) : did };
  });
}

export async function applyCopy(services: Services, { id }: Session): Promise<void> {
  const { client } = services;
  const apply = (overwrite: string[]) =>
    client.api.post('/sessions/{session}/copy/apply', { session: id, body: { overwrite } });
  const merged = await apply([]);
  announce(services, merged);
  if (merged.conflicts.length === 0) {
    return reportTroubles(merged);
  }
  const replace = await agrees(
    trans.__('Some files were changed in the project too'),
    <div className="jp-Agents-dialog">
      <p>{trans.__('These were left alone, and the agent’s versions are still in the copy.')}</p>
      <PathList entries={merged.conflicts} />
      <p>{trans.__('Replacing the project’s versions can be undone.')}</p>
    </div>,
    trans.__('Replace with the Copy’s'),
    trans.__('Keep the Project’s')
  );
  if (!replace) {
    return reportTroubles({ ...merged, conflicts: [] });
  }
  const replaced = await apply(merged.conflicts.map(entry => entry.path));
  announce(services, replaced);
  reportTroubles(replaced);
}

function announce(services: Services, { id, applied }: Outcome): void {
  if (id === null || applied.length === 0) {
    return;
  }
  const undo = () =>
    takeBack(services, id, { title: trans.__('Take the copy’s changes back out of the project?') });
  Notification.success(
    trans._n(
      'Applied %1 change to the project',
      'Applied %1 changes to the project',
      applied.length
    ),
    {
      autoClose: 15000,
      actions: [
        {
          label: trans.__('Undo…'),
          callback: () => void attempt(trans.__('Could not undo'), undo())
        }
      ]
    }
  );
}

export async function branchCopy({ client }: Services, { id, title }: Session): Promise<void> {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['changes'];
  const { value: name } = await InputDialog.getText({
    title: trans.__('Put the Copy’s Changes on a Branch'),
    label: trans.__('Name of the new branch. Your files and current branch stay as they are.'),
    text: `agent/${words.slice(0, 6).join('-')}`,
    okLabel: trans.__('Create Branch')
  });
  if (name?.trim()) {
    const made = await client.api.post('/sessions/{session}/copy/branch', {
      session: id,
      body: { name }
    });
    if (made.skipped.length > 0) {
      await showDialog({
        title: trans.__('Some files are not on the branch'),
        body: (
          <div className="jp-Agents-dialog">
            <PathList entries={made.skipped} />
          </div>
        ),
        buttons: [Dialog.okButton()]
      });
    }
  }
}

/** @param refusal Why the server refused the previous attempt, when asking again. */
export async function discardCopy(
  services: Services,
  session: Session,
  refusal?: string
): Promise<void> {
  const { client } = services;
  // A copy whose record is damaged cannot say what it holds, and must still be discarded.
  const copy = await client.api
    .get('/sessions/{session}/copy', { session: session.id })
    .catch(nullOn(409));
  const lost = describe(copy?.changes.filter(change => !change.branch) ?? []);
  const unlisted = (copy?.unsaved ?? 0) - lost.length;
  const question = {
    title: trans.__('Discard the copy?'),
    accept: trans.__('Discard'),
    warning:
      copy?.unsaved !== 0
        ? trans.__('What is only in the copy is lost for good. The transcript stays.')
        : copy.changing
          ? trans.__('Nothing is only in the copy so far. If that changes, you are asked again.')
          : trans.__('Nothing is lost. The next prompt starts on a fresh copy of the project.'),
    details: (
      <>
        {refusal && <Callout level="warning" text={refusal} />}
        <PathList entries={lost} />
        {unlisted > 0 && <p>{trans.__('And %1 more.', unlisted)}</p>}
      </>
    )
  };
  if (await confirmEnding(client.api, session.id, question)) {
    await client.api
      .delete('/sessions/{session}/copy', {
        session: session.id,
        seen: copy?.fingerprint || undefined
      })
      .catch((error: unknown) => {
        if (!refusedWith(error, 409)) {
          throw error;
        }
        return discardCopy(services, session, messageOf(error));
      });
  }
}

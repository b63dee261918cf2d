/** What can be done with a private copy besides applying it: branch it, or discard it. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import React from 'react';

import { messageOf, nullOn, refusedWith } from '../client/errors';
import type { Session } from '../client/types';
import { askForText } from '../common/askForText';
import { Callout } from '../common/controls';
import { PathList } from '../common/PathList';
import type { Services } from '../common/services';
import { confirmEnding } from '../panels/confirmEnding';
import { describe } from '../review/applyCopy';
import { trans } from '../translation';

export async function branchCopy({ client }: Services, { id, title }: Session): Promise<void> {
  const words = title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ['changes'];
  const made = await askForText({
    title: trans.__('Put the Copy’s Changes on a Branch'),
    label: trans.__('Name of the new branch. Your files and current branch stay as they are.'),
    text: `agent/${words.slice(0, 6).join('-')}`,
    accept: trans.__('Create Branch'),
    submit: name =>
      client.api.post('/sessions/{session}/copy/branch', { session: id, body: { name } })
  });
  if (made && made.skipped.length > 0) {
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

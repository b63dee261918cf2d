/** Merges a private copy's changes into the project, and offers to take them back out. */
import { Notification } from '@jupyterlab/apputils';
import React from 'react';

import type { Copy, Outcome, PathReason } from '../client/types';
import { agrees } from '../common/dialog';
import { PathList } from '../common/PathList';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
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

/** @param paths Only these files. */
export async function applyCopy(services: Services, id: string, paths?: string[]): Promise<void> {
  const { client } = services;
  const apply = (overwrite: string[]) =>
    client.api.post('/sessions/{session}/copy/apply', { session: id, body: { overwrite, paths } });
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

/** Says that a copy's changes are in the project, and offers to take them back out. */
export function announce(services: Services, { id, applied }: Outcome): void {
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

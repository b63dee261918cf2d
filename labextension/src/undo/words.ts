/** Wording for what an undo or a restore does to paths. */
import { createContext } from 'react';

import { isBulk } from '../client/changes';
import type { Action } from '../client/types';
import { filesLabel } from '../common/measures';
import { trans } from '../translation';

/** Whether the preview is of new work that comes in, and not of going back. */
export const ForwardContext = createContext(false);

export function actionLabel({ action, type }: Action, forward: boolean): string {
  if (forward) {
    return {
      create: trans.__('is added'),
      delete: trans.__('is removed'),
      replace: trans.__('is changed'),
      merge: trans.__('is merged with what changed meanwhile'),
      mode: trans.__('gets another mode')
    }[action];
  }
  if (type === 'repository' && action !== 'create') {
    return trans.__('is mended');
  }
  return {
    create: trans.__('comes back'),
    delete: trans.__('is removed'),
    replace: trans.__('goes back'),
    merge: trans.__('goes back, keeping later edits'),
    mode: trans.__('gets its mode back')
  }[action];
}

/**
 * Whether the action destroys something of which history can keep no copy. An action's note says
 * so, except on a repository, where the note says what is restored.
 */
export function isForGood(action?: Action): boolean {
  return !!action?.note && action.type !== 'repository';
}

/**
 * Such as "3 files", or "3 files, 1 folder and 2 variables", where the last is given as `also`. A
 * folder counts only where none of its files do.
 */
export function countLabel(actions: (Action | undefined)[], also: string | false = false): string {
  const single = actions.filter(each => !each?.folded);
  const folders = single.filter(each => each && (each.type === 'folder' || isBulk(each))).length;
  const repositories = single.filter(each => each?.type === 'repository').length;
  const files = actions.reduce((sum, each) => sum + (each?.folded ?? 1), -folders - repositories);
  const labels = [
    (files > 0 || (actions.length === 0 && !also)) && filesLabel(files),
    folders > 0 && trans._n('%1 folder', '%1 folders', folders),
    repositories > 0 && trans._n('%1 git repository', '%1 git repositories', repositories),
    also
  ].filter(label => label !== false);
  return labels.reduce((a, b, at) =>
    at === labels.length - 1 ? trans.__('%1 and %2', a, b) : trans.__('%1, %2', a, b)
  );
}

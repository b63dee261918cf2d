/** Lays one file's comments out in its diff. Those whose lines have gone are shown above it. */
import React, { type ReactNode } from 'react';

import { useMayEdit } from '../client/role';
import type { Diff, FileChange, Spot } from '../client/types';
import { IconButton } from '../common/controls';
import { commentIcon } from '../common/icons';
import type { Margins } from '../diff/margin';
import { trans } from '../translation';
import { find, keyOf, spotIn, spotOfHunk } from './spots';
import { isWaiting, type Thread, useComments } from './threads';
import { ThreadView } from './ThreadView';

export function useFileComments({ path, turns }: FileChange, diff: Diff | undefined) {
  const { threads, open } = useComments();
  const mayEdit = useMayEdit();
  const concerns = (thread: Thread) =>
    isWaiting(thread) || thread.comments.some(each => each.turns.some(id => turns.includes(id)));
  const placed = threads
    .filter(thread => thread.spot.path === path && concerns(thread))
    .map(thread => ({ thread, ...find(diff, thread.spot) }));
  const at = (cell?: string, line?: number): ReactNode =>
    placed
      .filter(each => each.cell === cell && each.line === line)
      .map(({ thread }) => <ThreadView key={thread.key} thread={thread} line={line} />);
  const begin = (spot: Spot) => open(keyOf(spot), { text: '', spot, turns });
  const button = (label: string, spot: () => Spot) => (
    <IconButton needs="editor" icon={commentIcon} label={label} onClick={() => begin(spot())} />
  );
  const margins: Margins | null = diff
    ? {
        of: cell => ({
          under: new Map(
            placed.flatMap(({ cell: own, line }) =>
              own === cell && line ? [[line, at(cell, line)]] : []
            )
          ),
          pick: mayEdit ? (first, last) => begin(spotIn(diff, cell, [first, last])) : undefined
        }),
        cellButton: (cell, name) =>
          button(trans.__('Comment on %1', name), () => spotIn(diff, cell)),
        underCell: cell => at(cell)
      }
    : null;

  return {
    margins,
    above: at(),
    fileButton: button(trans.__('Comment on the file'), () => (diff ? spotIn(diff) : { path })),
    hunkButton: (id: string, name: string) => {
      const hunk = diff?.type === 'text' && diff.hunks.find(each => each.id === id);
      return hunk && button(trans.__('Comment on %1', name), () => spotOfHunk(diff, hunk));
    }
  };
}

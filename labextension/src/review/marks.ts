/** Reads a file's review marks, words its doubts, and orders files for review. */
import type { TranslationBundle } from '@jupyterlab/translation';

import type { Change, FileChange } from '../client/types';

export type Verdict = 'open' | 'kept' | 'rejected';

/** The verdict on a whole file, or on one of its hunks or cells. */
export function verdictOn({ undone, kept }: FileChange, part?: string): Verdict {
  const covers = (mark: FileChange['kept']) => mark?.whole || (part && mark?.parts.includes(part));
  return covers(undone) ? 'rejected' : covers(kept) ? 'kept' : 'open';
}

/** The restore that undid a file, or one of its hunks or cells, and whether it undid other parts. */
export function undoneBy({ undone }: FileChange, part?: string) {
  const { '': whole, ...parts } = undone?.restores ?? {};
  const restore = (part && parts[part]) || whole;
  const others = Object.keys(parts).some(other => other !== part && parts[other] === restore);
  return restore ? { restore, withOthers: !!part && (others || !parts[part]) } : undefined;
}

/** Modified files, then added ones, then deleted: a folder's many files must not bury an edit. */
export function inReviewOrder<T extends Change>(changes: readonly T[]): T[] {
  return ['modified', 'added', 'deleted'].flatMap(kind =>
    changes.filter(change => change.kind === kind)
  );
}

/** The next file that awaits a verdict, going round to the start. */
export function nextOpen(files: readonly FileChange[], path: string): FileChange | undefined {
  const at = files.findIndex(file => file.path === path);
  return [...files.slice(at + 1), ...files.slice(0, at)].find(file => verdictOn(file) === 'open');
}

/** Why a change may not be the agent's, with the cause by name where history has one. */
export function doubtLabel(cause: string | null | undefined, trans: TranslationBundle): string {
  return trans.__(
    'This may not be the agent’s change. %1',
    cause ?? trans.__('Something else was at work too.')
  );
}

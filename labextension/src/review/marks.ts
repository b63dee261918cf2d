/** Reads a file's review marks, words its doubts, and orders files for review. */
import { hasVersions, isBulk, isOutside } from '../client/changes';
import type { Change, FileChange } from '../client/types';
import { filesLabel } from '../common/measures';
import { trans } from '../translation';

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

/** In the server's order, but what has no diff follows, and what is outside the project comes last. */
export function inReviewOrder<T extends Change>(changes: readonly T[]): T[] {
  const rank = (change: T) => (isOutside(change) ? 2 : hasVersions(change) ? 0 : 1);
  return changes.toSorted((a, b) => rank(a) - rank(b));
}

/** Such as "2 files and 1 folder changed", of `total` changes, of which these are listed. */
export function changedLabel(changes: readonly Change[], total: number, variables = 0): string {
  const folders = changes.filter(isBulk).length;
  const files = total - folders;
  let label = variables > 0 && trans._n('%1 variable changed', '%1 variables changed', variables);
  if (folders > 0) {
    label = label
      ? trans._n('%1 folder and %2', '%1 folders and %2', folders, label)
      : trans._n('%1 folder changed', '%1 folders changed', folders);
  }
  if (!label) {
    return trans.__('%1 changed', filesLabel(files));
  }
  if (files > 0 && folders > 0 && variables > 0) {
    return trans.__('%1, %2', filesLabel(files), label);
  }
  return files > 0 ? trans.__('%1 and %2', filesLabel(files), label) : label;
}

/** The next file that awaits a verdict, going round to the start. */
export function nextOpen(files: readonly FileChange[], path: string): FileChange | undefined {
  const at = files.findIndex(file => file.path === path);
  return [...files.slice(at + 1), ...files.slice(0, at)].find(file => verdictOn(file) === 'open');
}

/** Why a change may not be the agent's, with the cause by name where history has one. */
export function doubtLabel(cause: string | null | undefined): string {
  return trans.__(
    'This may not be the agent’s change. %1',
    cause ?? trans.__('Something else was at work too.')
  );
}

/** Reads a file's review marks. */
import type { FileChange } from '../client/history';

export type Verdict = 'open' | 'kept' | 'rejected';

/** The verdict on a whole file, or on one of its hunks or cells. */
export function verdictOn({ undone, kept }: FileChange, part?: string): Verdict {
  const covers = (mark: FileChange['kept']) => mark?.whole || (part && mark?.parts.includes(part));
  return covers(undone) ? 'rejected' : covers(kept) ? 'kept' : 'open';
}

/** The next file that awaits a verdict, going round to the start. */
export function nextOpen(files: readonly FileChange[], path: string): FileChange | undefined {
  const at = files.findIndex(file => file.path === path);
  return [...files.slice(at + 1), ...files.slice(0, at)].find(file => verdictOn(file) === 'open');
}

/** What a change's fields say about its kind. */
import type { Change } from './types';

/** Only paths outside the project are absolute. */
export function isOutside({ path }: { path: string }): boolean {
  return path.startsWith('/');
}

/** What only the guard sees is kept whole, and has no versions to compare or browse. */
export function hasVersions(change: Change): boolean {
  return change.files == null;
}

/** Whether the change is an environment or another folder, as one line for all its files. */
export function isBulk({ files, type }: Pick<Change, 'files' | 'type'>): boolean {
  return (files ?? 0) > (type === 'folder' ? 0 : 1);
}

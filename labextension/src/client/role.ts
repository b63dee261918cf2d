/** What this person may do. The server decides: this only keeps the page from offering more. */
import { PageConfig } from '@jupyterlab/coreutils';
import { useSyncExternalStore } from 'react';

import type { Status } from './types';
import { Value } from './value';

export type Role = Status['role'];

/** A Hub puts the role in the page, so the first drawing is right. The status then updates it. */
export const role = new Value<Role>((PageConfig.getOption('agentsRole') || 'editor') as Role);

/** False for a viewer, who may not prompt, answer, type, undo, restore or start anything. */
export function mayEdit(): boolean {
  return role.get() !== 'viewer';
}

const RANK: Record<Role, number> = { viewer: 0, editor: 1, admin: 2 };

/** Whether the person has this role or a higher one. */
export function useRole(least: Role): boolean {
  return useSyncExternalStore(role.subscribe, () => RANK[role.get()] >= RANK[least]);
}

/** A button can use `needs="editor"` instead. `Connection` tells a viewer why controls are missing. */
export function useMayEdit(): boolean {
  return useRole('editor');
}

/** On a Hub, the owner of the server that this person is visiting. Null on their own. */
export function hubHost(): string | null {
  const owner = PageConfig.getOption('hubServerUser');
  return owner && owner !== PageConfig.getOption('hubUser') ? owner : null;
}

/** The routes of a disposable session's copy. */
import { type Api, query, route } from '../client/api';
import type { Outcome, Reply, Schemas } from '../client/types';

export type Copy = Reply<'/sessions/{session}/copy'>;

export function copyOf(api: Api, id: string): Promise<Copy> {
  return api.json('GET', route`sessions/${id}/copy`);
}

export function mergeCopy(api: Api, id: string, overwrite: string[]): Promise<Outcome> {
  return api.json('POST', route`sessions/${id}/copy/apply`, { overwrite });
}

export function makeBranch(api: Api, id: string, name: string): Promise<Schemas['Branch']> {
  return api.json('POST', route`sessions/${id}/copy/branch`, { name });
}

export async function deleteCopy(api: Api, id: string, seen?: string): Promise<void> {
  await api.request('DELETE', route`sessions/${id}/copy` + query({ seen }));
}

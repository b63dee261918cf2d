/** The routes for a person's name, and for who may open this server. */
import { URLExt } from '@jupyterlab/coreutils';

import { type Api, route } from '../client/api';
import type { Reply } from '../client/types';

export type Shares = Reply<'/shares'>;
export type Share = Shares['shares'][number];

export async function setName(api: Api, name: string): Promise<void> {
  const initials = name.split(/\s+/, 2).map(word => [...word][0]);
  const body = { name, display_name: name, initials: initials.join('') };
  await api.requestUrl('PATCH', URLExt.join(api.settings.baseUrl, 'api/me'), body);
}

export function listShares(api: Api): Promise<Shares> {
  return api.json('GET', 'shares');
}

export function putShare(api: Api, { name, role }: Share): Promise<Shares> {
  return api.json('PUT', 'shares', { name, role });
}

export function deleteShare(api: Api, { kind, name }: Share): Promise<Shares> {
  return api.json('DELETE', route`shares?kind=${kind}&name=${name}`);
}

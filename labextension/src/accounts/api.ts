/** The routes for the person's own credentials, and the last that they said. */
import { type Api, route } from '../client/api';
import type { Reply } from '../client/types';
import { Value } from '../client/value';

export type Credentials = Reply<'/credentials'>;
export type Credential = Credentials['credentials'][number];
export type SignIn = Reply<'/sign-ins/{id}'>;

export const credentials = new Value<Credentials | null>(null);

export function isUsable(credential: Credential | undefined): boolean {
  return Boolean(credential?.kind ?? credential?.lender);
}

export async function refresh(api: Api): Promise<void> {
  credentials.set(await api.json('GET', 'credentials'));
}

export async function addKey(api: Api, program: string, key: string): Promise<void> {
  credentials.set(await api.json('PUT', route`credentials/${program}`, { key }));
}

export async function share(api: Api, program: string, shared: boolean): Promise<void> {
  credentials.set(await api.json('PATCH', route`credentials/${program}`, { shared }));
}

export async function remove(api: Api, program: string): Promise<void> {
  credentials.set(await api.json('DELETE', route`credentials/${program}`));
}

export function startSignIn(api: Api, program: string): Promise<SignIn> {
  return api.json('POST', route`credentials/${program}/sign-in`, {});
}

export function lookAtSignIn(api: Api, id: string): Promise<SignIn> {
  return api.json('GET', route`sign-ins/${id}`);
}

export function enter(api: Api, id: string, text: string): Promise<SignIn> {
  return api.json('POST', route`sign-ins/${id}/input`, { text });
}

export async function cancelSignIn(api: Api, id: string): Promise<void> {
  await api.request('DELETE', route`sign-ins/${id}`);
}

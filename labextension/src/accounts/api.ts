/** The routes for the person's own credentials, and the last that they said. */
import { type Api, route } from '../client/api';
import type { Reply, Schemas } from '../client/types';
import { Value } from '../client/value';

export type Credentials = Reply<'/credentials'>;
export type Credential = Credentials['credentials'][number];
export type SignIn = Reply<'/sign-ins/{id}'>;

export type Wish = Schemas['EndpointWish'];

export const credentials = new Value<Credentials | null>(null);

export function isUsable(credential: Credential | undefined): boolean {
  return Boolean(credential?.kind ?? credential?.lender ?? credential?.optional);
}

/** The programs', then the model servers'. */
export function listed(known: Credentials | null): Credential[] {
  return known ? [...known.credentials, ...known.endpoints] : [];
}

function pathOf({ program, address }: Credential): string {
  return address ? route`endpoints/${program}` : route`credentials/${program}`;
}

export async function refresh(api: Api): Promise<void> {
  credentials.set(await api.json('GET', 'credentials'));
}

export async function addKey(api: Api, credential: Credential, key: string): Promise<void> {
  credentials.set(await api.json('PUT', pathOf(credential), { key }));
}

export async function share(api: Api, credential: Credential, shared: boolean): Promise<void> {
  credentials.set(await api.json('PATCH', pathOf(credential), { shared }));
}

export async function remove(api: Api, credential: Credential): Promise<void> {
  credentials.set(await api.json('DELETE', pathOf(credential)));
}

export function checkEndpoint(api: Api, wish: Wish): Promise<Schemas['EndpointFindings']> {
  return api.json('POST', 'endpoint-check', wish);
}

/** Resolves to the name of the agent's definition. */
export async function saveEndpoint(api: Api, wish: Wish): Promise<string> {
  const { name } = await api.json<{ name: string }>('POST', 'endpoints', wish);
  await refresh(api).catch(error => console.warn('jupyter-agents:', error));
  return name;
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

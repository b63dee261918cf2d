/** The person's own credentials as the server last listed them, and the ways to change one. */
import type { Api } from '../client/api';
import type { Input, Reply } from '../client/routes';
import { Value } from '../client/value';

export type Credentials = Reply<'/credentials'>;
export type Credential = Credentials['credentials'][number];
export type Program = Input<'/credentials/{program}/sign-in', 'post'>['program'];

export const credentials = new Value<Credentials | null>(null);

export function isUsable(credential: Credential | undefined): boolean {
  return Boolean(credential?.kind ?? credential?.lender ?? credential?.optional);
}

/** The programs' credentials, then the model servers'. */
export function listed(known: Credentials | null): Credential[] {
  return known ? [...known.credentials, ...known.endpoints] : [];
}

export async function refresh(api: Api): Promise<void> {
  credentials.set(await api.get('/credentials'));
}

/** A model server's credential has an `address`, and its `program` is then the server's id. */
function routeOf({ program, address }: Credential) {
  return address
    ? (['/endpoints/{endpoint}', { endpoint: program }] as const)
    : (['/credentials/{program}', { program: program as Program }] as const);
}

export async function addKey(api: Api, credential: Credential, key: string): Promise<void> {
  const [route, which] = routeOf(credential);
  credentials.set(await api.put(route, { ...which, body: { key } }));
}

export async function share(api: Api, credential: Credential, shared: boolean): Promise<void> {
  const [route, which] = routeOf(credential);
  credentials.set(await api.patch(route, { ...which, body: { shared } }));
}

export async function remove(api: Api, credential: Credential): Promise<void> {
  const [route, which] = routeOf(credential);
  credentials.set(await api.delete(route, which));
}

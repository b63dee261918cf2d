/** The routes for editing definitions. */
import { type Api, route } from '../client/api';
import type { Reply, Schemas } from '../client/types';

export type Source = Schemas['DefinitionSource'];
export type Draft = Pick<Source, 'name' | 'text' | 'revision'>;
export type Verdict = Schemas['DefinitionVerdict'];

export function readTemplate(api: Api): Promise<Reply<'/definition-template'>> {
  return api.json('GET', 'definition-template');
}

export function readSource(api: Api, name: string): Promise<Source> {
  return api.json('GET', route`definitions/${name}`);
}

export function checkText(api: Api, name: string, text: string): Promise<Verdict> {
  return api.json('POST', 'definition-check', { name, text });
}

export function saveSource(api: Api, { name, text, revision }: Draft) {
  return api.json<Source>('PUT', route`definitions/${name}`, { text, revision });
}

export async function deleteSource(api: Api, name: string): Promise<void> {
  await api.request('DELETE', route`definitions/${name}`);
}

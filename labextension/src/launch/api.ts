/** The routes for launches and for editing definitions. */
import { type Api, route } from '../client/api';
import type { components } from '../client/openapi';
import type { Reply } from '../client/types';

export type LaunchStep = components['schemas']['LaunchStep'];
export type Source = components['schemas']['DefinitionSource'];
export type Verdict = components['schemas']['DefinitionVerdict'];
export type Environment = Reply<'/environments'>['environments'][number];
export type McpServer = Reply<'/sessions/{session}/mcp-servers'>['servers'][number];

export function listEnvironments(api: Api): Promise<Reply<'/environments'>> {
  return api.json('GET', 'environments');
}

export function definitionsIn(api: Api, environment: string): Promise<Reply<'/definitions'>> {
  return api.json('GET', route`definitions?environment=${environment}`);
}

export function launchOf(api: Api, id: string): Promise<Reply<'/sessions/{session}/launch'>> {
  return api.json('GET', route`sessions/${id}/launch`);
}

export function mcpServersOf(api: Api, id: string): Promise<{ servers: McpServer[] }> {
  return api.json('GET', route`sessions/${id}/mcp-servers`);
}

export function readTemplate(api: Api): Promise<Reply<'/definition-template'>> {
  return api.json('GET', 'definition-template');
}

export function readSource(api: Api, name: string): Promise<Source> {
  return api.json('GET', route`definitions/${name}`);
}

export function checkText(api: Api, text: string): Promise<Verdict> {
  return api.json('POST', 'definition-check', { text });
}

export function saveSource(api: Api, { name, text, revision }: Omit<Source, 'path'>) {
  return api.json<Source>('PUT', route`definitions/${name}`, { text, revision });
}

export async function deleteSource(api: Api, name: string): Promise<void> {
  await api.request('DELETE', route`definitions/${name}`);
}

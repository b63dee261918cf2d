/** The routes for choosing an environment, and for how a launch went. */
import { type Api, route } from '../client/api';
import type { Reply, Schemas } from '../client/types';

export type LaunchStep = Schemas['LaunchStep'];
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

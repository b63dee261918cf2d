/** The routes of the project's memory. */
import { type Api, route } from '../client/api';
import type { Reply } from '../client/types';

export function findNotes(api: Api, query: string, limit: number): Promise<Reply<'/memory'>> {
  return api.json('GET', route`memory?query=${query}&limit=${limit}`);
}

export async function switchMemory(api: Api, enabled: boolean): Promise<void> {
  await api.request('PATCH', 'memory', { enabled });
}

export async function addNote(api: Api, text: string): Promise<void> {
  await api.request('POST', 'memory/notes', { text });
}

export async function editNote(api: Api, id: string, text: string): Promise<void> {
  await api.request('PATCH', route`memory/notes/${id}`, { text });
}

export async function deleteNote(api: Api, id: string): Promise<void> {
  await api.request('DELETE', route`memory/notes/${id}`);
}

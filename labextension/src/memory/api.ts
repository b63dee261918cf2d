/** The routes of the project's memory. */
import { type Api, refusedWith, route } from '../client/api';
import type { Reply } from '../client/types';

export type Note = Reply<'/memory'>['notes'][number];

export function findNotes(api: Api, query: string, limit: number): Promise<Reply<'/memory'>> {
  return api.json('GET', route`memory?query=${query}&limit=${limit}`);
}

/** Null once it has been deleted. */
export function readNote(api: Api, id: string): Promise<Note | null> {
  return api.json<Note>('GET', route`memory/notes/${id}`).catch(error => {
    if (refusedWith(error, 404)) {
      return null;
    }
    throw error;
  });
}

export async function switchMemory(api: Api, enabled: boolean): Promise<void> {
  await api.request('PATCH', 'memory', { enabled });
}

export async function addNote(api: Api, text: string): Promise<void> {
  await api.request('POST', 'memory/notes', { text });
}

export async function editNote(api: Api, { id, revision }: Note, text: string): Promise<void> {
  await api.request('PATCH', route`memory/notes/${id}`, { text, revision });
}

export async function deleteNote(api: Api, id: string): Promise<void> {
  await api.request('DELETE', route`memory/notes/${id}`);
}

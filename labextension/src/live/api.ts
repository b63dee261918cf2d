/** The routes for working beside an agent, as typed calls. */
import { type Api, route } from '../client/api';
import type { Reply, Schemas, Session } from '../client/types';

export type Marker = Schemas['Marker'];
export type Place = Schemas['Place'];

export async function markersOf(api: Api, path: string): Promise<Marker[]> {
  return (await api.json<Reply<'/markers'>>('GET', route`markers?path=${path}`)).markers;
}

export async function lastEdit(api: Api, id: string): Promise<Place | null> {
  type Found = Reply<'/sessions/{session}/last-edit'>;
  return (await api.json<Found>('GET', route`sessions/${id}/last-edit`)).edit;
}

export function changeHands(
  api: Api,
  id: string,
  how: 'take-over' | 'hand-back'
): Promise<Session> {
  return api.json('POST', route`sessions/${id}/${how}`, {});
}

/** Whether this browser may save over the file as it was at `modified`. Only one may, in time. */
export async function claimSave(
  api: Api,
  claim: { id: string; path: string; modified: string }
): Promise<boolean> {
  return (await api.json<{ granted: boolean }>('POST', 'save-claims', claim)).granted;
}

export async function keepUnsaved(api: Api, path: string, content: string): Promise<void> {
  await api.request('POST', 'history/unsaved', { path, content });
}

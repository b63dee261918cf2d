/** The routes of a session's tasks. */
import { type Api, route } from '../client/api';
import type { Reference } from '../client/types';

/** What a task does when no more may run. */
export type WhenBusy = 'wait' | 'replace';

export async function start(
  api: Api,
  id: string,
  body: { text: string; context: Reference[]; when_busy: WhenBusy }
): Promise<void> {
  await api.request('POST', route`sessions/${id}/tasks`, body);
}

export async function resume(api: Api, id: string, task: string, when_busy: WhenBusy) {
  await api.request('POST', route`sessions/${id}/tasks/${task}/resume`, { when_busy });
}

export async function cancel(api: Api, id: string, task: string): Promise<void> {
  await api.request('POST', route`sessions/${id}/tasks/${task}/cancel`, {});
}

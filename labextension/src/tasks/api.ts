/** Starting, cancelling and resuming tasks, and finding a session's. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import { route } from '../client/api';
import type { AgentsClient } from '../client/client';
import type { Reference, Session } from '../client/types';
import { attempt } from '../common/report';

export type Task = NonNullable<Session['task']>;
export type TaskSession = Session & { task: Task };

interface Parent {
  id: string;
  client: AgentsClient;
  trans: TranslationBundle;
}

export function isOpen({ state }: Pick<Task, 'state'>): boolean {
  return state === 'running' || state === 'waiting';
}

/** Those that run or wait, in the order in which they will end. */
export function openTasks(sessions: ReadonlyMap<string, Session>, parent: string): TaskSession[] {
  const order = ({ task, created }: TaskSession) => task.state + created;
  return [...sessions.values()]
    .filter((each): each is TaskSession => each.task?.parent === parent && isOpen(each.task))
    .sort((a, b) => order(a).localeCompare(order(b)));
}

/** Resolves to whether the task was stored. */
export function startTask(parent: Parent, text: string, context: Reference[]): Promise<boolean> {
  const failure = parent.trans.__('Could not start the task');
  return admit(parent, failure, route`sessions/${parent.id}/tasks`, { text, context });
}

export function resumeTask(parent: Parent, task: string): Promise<boolean> {
  const failure = parent.trans.__('Could not resume the task');
  return admit(parent, failure, route`sessions/${parent.id}/tasks/${task}/resume`, {});
}

export function cancelTask({ id, client, trans }: Parent, task: string): Promise<boolean> {
  const cancelled = client.api.json('POST', route`sessions/${id}/tasks/${task}/cancel`, {});
  return attempt(trans.__('Could not cancel the task'), cancelled);
}

async function admit(parent: Parent, failure: string, path: string, body: object) {
  const { id, client, trans } = parent;
  const sessions = client.sessions.get();
  const running = openTasks(sessions, id).filter(({ task }) => task.state === 'running');
  let whenBusy = 'wait';
  if (running[0] && sessions.get(id)?.tasks_full) {
    const { button } = await showDialog({
      title: trans.__('A task is running'),
      body: trans.__(
        '“%1” is still running. This one can wait for it, or replace it. What a replaced task has changed stays, and can be undone.',
        running[0].title
      ),
      buttons: [
        Dialog.cancelButton(),
        Dialog.warnButton({ label: trans.__('Replace It'), actions: ['replace'] }),
        Dialog.okButton({ label: trans.__('Wait for It') })
      ]
    });
    if (!button.accept) {
      return false;
    }
    whenBusy = button.actions[0] ?? whenBusy;
  }
  return attempt(failure, client.api.json('POST', path, { ...body, when_busy: whenBusy }));
}

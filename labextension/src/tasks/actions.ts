/** Starting, cancelling and resuming tasks, each with its question and its report. */
import { Dialog, showDialog } from '@jupyterlab/apputils';

import type { AgentsClient } from '../client/client';
import { openTasks } from '../client/sessions';
import type { Reference, WhenBusy } from '../client/types';
import { attempt } from '../common/report';
import { trans } from '../translation';

interface Parent {
  id: string;
  client: AgentsClient;
}

/** Resolves to whether the task was stored. */
export function startTask(parent: Parent, text: string, context: Reference[]): Promise<boolean> {
  const failure = trans.__('Could not start the task');
  return sendOrAskIfBusy(parent, failure, when_busy =>
    parent.client.api.post('/sessions/{session}/tasks', {
      session: parent.id,
      body: { text, context, when_busy }
    })
  );
}

export function resumeTask(parent: Parent, task: string): Promise<boolean> {
  const failure = trans.__('Could not resume the task');
  return sendOrAskIfBusy(parent, failure, when_busy =>
    parent.client.api.post('/sessions/{session}/tasks/{task}/resume', {
      session: parent.id,
      task,
      body: { when_busy }
    })
  );
}

export function cancelTask({ id, client }: Parent, task: string): Promise<boolean> {
  return attempt(
    trans.__('Could not cancel the task'),
    client.api.post('/sessions/{session}/tasks/{task}/cancel', { session: id, task })
  );
}

async function sendOrAskIfBusy(
  parent: Parent,
  failure: string,
  send: (whenBusy: WhenBusy) => Promise<unknown>
) {
  const { id, client } = parent;
  const sessions = client.sessions.get();
  const running = openTasks(sessions, id).filter(({ task }) => task.state === 'running');
  let whenBusy: WhenBusy = 'wait';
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
    whenBusy = button.actions.includes('replace') ? 'replace' : 'wait';
  }
  return attempt(failure, send(whenBusy));
}

/** `/cancel` in the prompt box, which is for us and not for the agent. */
import { Notification } from '@jupyterlab/apputils';

import { openTasks } from '../client/sessions';
import type { ChatServices } from '../panels/context';
import { trans } from '../translation';
import { cancelTask } from './actions';

const CANCEL = 'cancel';

/** For the list that completes `/`. */
export function ownCommands({ id, client }: ChatServices) {
  const description = trans.__('Cancel this conversation’s background tasks');
  const any = openTasks(client.sessions.get(), id).length > 0;
  return any ? [{ name: CANCEL, description, hint: null }] : [];
}

/** Run `/cancel` if the text is that command. Returns whether it was. */
export function runOwnCommand(chat: ChatServices, text: string): boolean {
  if (text.trim().toLowerCase() !== `/${CANCEL}`) {
    return false;
  }
  void cancelAll(chat);
  return true;
}

async function cancelAll(chat: ChatServices): Promise<void> {
  const tasks = openTasks(chat.client.sessions.get(), chat.id);
  if (tasks.length === 0) {
    Notification.info(trans.__('No background task is running.'), { autoClose: 3000 });
  }
  // Waiting tasks are cancelled first, or each would start as the one before it ends.
  for (const { id } of tasks.reverse()) {
    await cancelTask(chat, id);
  }
}

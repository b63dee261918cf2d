/** Tells the person when something that they asked for has failed. */
import { Notification, showErrorMessage } from '@jupyterlab/apputils';

import { messageOf } from '../client/errors';

/** JupyterLab cuts a notification off at this length, which could lose the remedy. */
const LONGEST_NOTIFICATION = 140;

/** Wait for an action, and show the cause if it fails. Resolves to whether it worked. */
export async function attempt(failure: string, action: Promise<unknown>): Promise<boolean> {
  try {
    await action;
    return true;
  } catch (error) {
    const message = `${failure}: ${messageOf(error)}`;
    if (message.length > LONGEST_NOTIFICATION) {
      void showErrorMessage(failure, messageOf(error));
    } else {
      Notification.error(message, { autoClose: 8000 });
    }
    return false;
  }
}

/** Raises a notice for each mass deletion, until someone brings it back or dismisses it. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';

import { mayEdit } from '../client/role';
import type { MassDeletion } from '../client/types';
import { filesLabel } from '../common/measures';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import type { Views } from '../views/tabs';

/** A longer folder name is cut, so that the whole sentence fits in a notification. */
const LONGEST_FOLDER = 50;
/** With "Do not disturb", a toast never comes. */
const DRAWING_TRIES = 100;
/** JupyterLab cuts a message after this many characters. */
const LONGEST_MESSAGE = 140;

function sentence(deletion: MassDeletion): string {
  const { count, folder, author, repositories } = deletion;
  const name = folder.length > LONGEST_FOLDER ? `…${folder.slice(-LONGEST_FOLDER)}` : folder;
  const files =
    count === repositories
      ? trans._n('the git repository', '%1 git repositories', count)
      : filesLabel(count);
  const what = name ? trans.__('%1 in “%2”', files, name) : files;
  const who = author.certainty !== 'ambiguous' && (author.agent ?? author.name);
  return who ? trans.__('%1 deleted %2.', who, what) : trans.__('Something deleted %1.', what);
}

/**
 * A notification that changes one step at a time. JupyterLab drops a change to a toast that it has
 * not drawn yet, and an update that it is still drawing brings a dismissed toast back.
 */
class Notice {
  readonly id: string;
  private latest: string | null;
  private steps: Promise<void>;

  constructor(message: string, actions: Notification.IAction[]) {
    this.id = Notification.warning(message, { actions, autoClose: false });
    this.latest = message;
    this.steps = this.drawn(message);
  }

  /** Null dismisses the notification. */
  say(message: string | null): void {
    if (message === this.latest) {
      return;
    }
    this.latest = message;
    this.steps = this.steps.then(async () => {
      if (message === null) {
        Notification.dismiss(this.id);
      } else if (message === this.latest && Notification.update({ id: this.id, message })) {
        await this.drawn(message);
      }
    });
  }

  private async drawn(message: string): Promise<void> {
    const shown = () =>
      document.getElementById(this.id)?.textContent?.includes(message.slice(0, LONGEST_MESSAGE));
    for (let tries = 0; tries < DRAWING_TRIES && !shown(); tries++) {
      await new Promise(resolve => setTimeout(resolve, 100));
    }
  }
}

export const deletionsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:deletions',
  description: 'Offers to bring files back when many are deleted at once.',
  autoStart: true,
  requires: [IViews],
  activate: (app, { services }: Views) => {
    const { client } = services;
    const { api } = client;
    const notices = new Map<string, Notice>();

    const withdraw = (id: string): void => {
      notices.get(id)?.say(null);
      notices.delete(id);
    };

    const bringBack = async (deletion: string): Promise<void> => {
      withdraw(deletion);
      const { recover } = await import('./actions');
      await attempt(trans.__('Could not bring the files back'), recover(services, { deletion }));
      await catchUp(); // Whatever did not come back is offered again.
    };

    const show = (deletion: MassDeletion): void => {
      const { id, count } = deletion;
      const [message, notice] = [sentence(deletion), notices.get(id)];
      if (count === 0 || !mayEdit()) {
        return withdraw(id);
      }
      if (notice && Notification.manager.has(notice.id)) {
        return notice.say(message);
      }
      const actions: Notification.IAction[] = [
        {
          label: trans.__('Bring Back'),
          displayType: 'accent',
          callback: () => void bringBack(id)
        },
        {
          label: trans.__('Dismiss'),
          caption: trans.__('For everyone. The files can still be restored from History.'),
          callback: () =>
            void attempt(
              trans.__('Could not dismiss the notice'),
              api.delete('/history/deletions/{deletion}', { deletion: id })
            )
        }
      ];
      notices.set(id, new Notice(message, actions));
    };

    const catchUp = async (): Promise<void> => {
      // When history cannot answer, its status says why, and the next status calls this again.
      const known = [...notices.keys()];
      const deletions = (await api.get('/history/deletions').catch(() => null))?.deletions;
      known.filter(id => deletions?.every(each => each.id !== id)).forEach(withdraw);
      deletions?.forEach(show);
    };

    // A notification from before JupyterLab has started gets no toast.
    void app.restored.then(() => {
      let state = client.history.get()?.state;
      client.socket.state.changed.connect(() => (state = undefined));
      client.socket.news.connect((_, news) => {
        if (news.type === 'deletion') {
          show(news.deletion);
        } else if (news.type === 'history' && news.status.state !== state) {
          state = news.status.state;
          void catchUp();
        }
      });
      return state && catchUp();
    });
  }
};

/** Says so when someone else's undo or redo changes the variables of a notebook that is open here. */
import { Notification } from '@jupyterlab/apputils';
import type { INotebookTracker } from '@jupyterlab/notebook';

import type { AgentsClient } from '../client/client';
import { firstNames } from '../common/words';
import { trans } from '../translation';

const NAMED = 4;

export function tellOfVariables(client: AgentsClient, notebooks: INotebookTracker): void {
  /** The latest notification about each set of variables, which a later one makes untrue. */
  const shown = new Map<string, string>();
  client.socket.news.connect((_, news) => {
    if (news.type !== 'variables') {
      return;
    }
    const { author, kernel, names, redo } = news;
    const key = String([kernel, names.toSorted()]);
    const earlier = shown.get(key);
    if (earlier) {
      Notification.dismiss(earlier);
    }
    const open = notebooks.find(panel => panel.sessionContext.session?.kernel?.id === kernel);
    if (open && author.username !== client.status.get()?.user.username) {
      const which = firstNames(names, NAMED);
      const where = open.title.label;
      // Nothing on the page shows a variable, so this waits until it has been read.
      const id = Notification.warning(
        redo
          ? trans.__('%1’s redo changed variables of %2: %3', author.name, where, which)
          : trans.__('%1’s undo changed variables of %2: %3', author.name, where, which),
        { autoClose: false }
      );
      shown.set(key, id);
    }
  });
}

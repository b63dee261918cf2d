/** Marks the outputs that no longer follow from a notebook's code. */
import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';
import { Throttler } from '@lumino/polling';

import type { News } from '../client/types';
import type { Services } from '../common/services';
import { mayBeAmong } from '../documents/paths';
import { keepCellInPlace } from '../documents/position';
import { trans } from '../translation';

const MARK = 'jp-Agents-stale';
const AT_MOST_EVERY_MS = 1000;

export function markStale(panel: NotebookPanel, { client }: Services): void {
  const { content: notebook, context } = panel;
  let [asked, shown] = [0, 0];

  const load = async (): Promise<void> => {
    const mine = ++asked;
    const { cells } = await client.api
      .get('/notebooks/stale', { path: context.path })
      .catch(() => ({ cells: [] }));
    if (mine !== asked || panel.isDisposed || cells.length + shown === 0) {
      return;
    }
    shown = cells.length;
    const scrollBack = keepCellInPlace(notebook); // A marked cell is taller.
    notebook.widgets.forEach(({ node }) => node.querySelector(`:scope > .${MARK}`)?.remove());
    for (const { cell, edited } of cells) {
      const mark = document.createElement('div');
      mark.className = MARK;
      mark.textContent =
        cell === edited
          ? trans.__('Stale: this cell was edited since it ran')
          : trans.__('Stale: a cell that it depends on was edited since it ran');
      notebook.widgets[cell - 1]?.node.append(mark);
    }
    scrollBack();
  };
  const loader = new Throttler(() => void load(), { limit: AT_MOST_EVERY_MS, edge: 'trailing' });
  const refresh = () => void loader.invoke().catch(() => undefined);

  const onNews = (_: unknown, news: News): void => {
    if (news.type === 'files' && (news.all || mayBeAmong(news.paths, context.path))) {
      refresh();
    }
  };
  client.socket.news.connect(onNews, panel);
  NotebookActions.executed.connect((_, run) => run.notebook === notebook && refresh(), panel);
  context.sessionContext.statusChanged.connect(() => shown > 0 && refresh(), panel);
  panel.disposed.connect(() => loader.dispose());
  void context.ready.then(refresh);
}

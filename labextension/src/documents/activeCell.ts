/** Tells Jupyter AI's tools which cell of a shared notebook is active. */
import type { YNotebook } from '@jupyter/ydoc';
import { NotebookPanel } from '@jupyterlab/notebook';
import type { Widget } from '@lumino/widgets';

const announcing = new WeakSet<Widget>();

/**
 * With jupyter-collaboration, which this package brings, those tools look for the cell in the
 * notebook's awareness, and cannot select or run any without it. A plain install of Jupyter AI
 * has nothing that puts it there.
 */
export function announceActiveCell(panel: Widget): void {
  if (!(panel instanceof NotebookPanel) || announcing.has(panel)) {
    return;
  }
  announcing.add(panel);
  const { content, context } = panel;
  const announce = () => {
    if (context.model.collaborative && !panel.isDisposed) {
      const { awareness } = context.model.sharedModel as YNotebook;
      awareness.setLocalStateField('activeCellId', content.activeCell?.model.id ?? null);
    }
  };
  content.activeCellChanged.connect(announce);
  void context.ready.then(announce);
}

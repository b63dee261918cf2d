/** Puts a "Fix with Agent" button under each cell that has failed. */
import { type Cell, CodeCell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { agentIcon } from '../common/icons';
import { errorOf } from '../documents/references';

export function offerFixes(
  { content: notebook }: NotebookPanel,
  label: string,
  fix: (index: number) => Promise<unknown>
): void {
  const watched = new WeakSet<Cell>();
  const watch = (cell: CodeCell): void => {
    let offer: Widget | undefined;
    const update = (): void => {
      if (!cell.isDisposed && errorOf(cell.model) !== undefined) {
        offer ??= makeOffer(label, () => fix(notebook.widgets.indexOf(cell)));
        (cell.layout as PanelLayout).addWidget(offer);
      } else {
        offer?.dispose();
        offer = undefined;
      }
    };
    // With the cell as the receiver, the connection ends when the cell does.
    cell.model.outputs.changed.connect(update, cell);
    update();
  };
  const watchNew = (): void => {
    for (const cell of notebook.widgets) {
      if (cell instanceof CodeCell && !watched.has(cell)) {
        watched.add(cell);
        // A cell is not laid out until it first comes into view.
        void cell.ready.then(() => cell.isDisposed || watch(cell));
      }
    }
  };
  let due = false;
  notebook.model?.cells.changed.connect(() => {
    if (!due) {
      due = true;
      queueMicrotask(() => {
        due = false;
        watchNew();
      });
    }
  }, notebook);
  watchNew();
}

function makeOffer(label: string, fix: () => Promise<unknown>): Widget {
  const button = document.createElement('button');
  button.type = 'button';
  button.dataset.lmSuppressShortcuts = 'true';
  button.append(agentIcon.element({ tag: 'span' }), label);
  button.addEventListener('click', () => {
    button.disabled = true;
    void fix().finally(() => (button.disabled = false));
  });
  const offer = new Widget();
  offer.addClass('jp-Agents-fix');
  offer.node.append(button);
  return offer;
}

/**
 * Keeps an open notebook's cells as trusted as the shared document says they are.
 *
 * JupyterLab reads a cell's trust only when it first meets the cell. The server changes it later:
 * it trusts outputs that a kernel has just made, and not those that arrive in the file.
 */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import type { ICodeCellModel } from '@jupyterlab/cells';
import { type INotebookModel, INotebookTracker } from '@jupyterlab/notebook';

export const trustPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:trust',
  description: 'Draws the outputs of agents’ runs as trusted, and those from a file as untrusted.',
  autoStart: true,
  optional: [INotebookTracker],
  activate: (_, notebooks: INotebookTracker | null) => {
    const followed = new WeakSet<object>();
    const isNew = (model: object): boolean => !followed.has(model) && !!followed.add(model);
    const followCells = (notebook: INotebookModel): void => {
      for (const cell of notebook.cells) {
        if (cell.type === 'code' && isNew(cell)) {
          followTrust(cell as ICodeCellModel);
        }
      }
    };
    const follow = (notebook: INotebookModel): void => {
      if (isNew(notebook)) {
        notebook.cells.changed.connect(() => followCells(notebook));
        followCells(notebook);
      }
    };
    notebooks?.forEach(panel => follow(panel.context.model));
    notebooks?.widgetAdded.connect((_, panel) => follow(panel.context.model));
  }
};

/**
 * One update may bring both trust and outputs. Trust ends before the new outputs are drawn, and
 * begins only once the old ones are gone, so that neither is ever drawn with the other's trust.
 */
function followTrust(cell: ICodeCellModel): void {
  const shared = cell.sharedModel;
  const granted = (): boolean => shared.getMetadata('trusted') === true;
  shared.metadataChanged.connect((_, { key }) => {
    if (key === 'trusted' && !granted()) {
      setTrust(cell, false);
    }
  }, cell);
  shared.changed.connect((_, { metadataChange }) => {
    if (metadataChange?.has('trusted') && granted()) {
      setTrust(cell, true);
    }
  }, cell);
}

/**
 * A cell whose trust changes writes its outputs back to the shared document. That would count as
 * this person's edit, and with two browsers each output would then be there twice.
 */
function setTrust(cell: ICodeCellModel, trusted: boolean): void {
  const muted = { updateOutputs: () => undefined, setMetadata: () => undefined };
  Object.assign(cell.sharedModel, muted);
  try {
    cell.trusted = trusted;
  } finally {
    Object.keys(muted).forEach(name => Reflect.deleteProperty(cell.sharedModel, name));
  }
}

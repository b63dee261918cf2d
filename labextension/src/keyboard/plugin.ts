/** What keyboards and screen readers need from all our panels and dialogs alike. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Dialog } from '@jupyterlab/apputils';

import { FocusKeeper } from './focus';

export const keyboardPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:keyboard',
  description: 'Keeps the focus when an action removes its button, and names our dialogs.',
  autoStart: true,
  activate: () => {
    const keeper = new FocusKeeper();
    Dialog.tracker.widgetAdded.connect((_, { node, disposed }) => {
      const recover = keeper.remember();
      disposed.connect(() => queueMicrotask(recover));
      // JupyterLab names only a dialog whose body is plain text.
      node.addEventListener('focusin', () => {
        if (node.querySelector('.jp-Agents-dialog')) {
          node.ariaLabel = node.querySelector('.jp-Dialog-header')?.textContent ?? null;
        }
      });
    });
  }
};

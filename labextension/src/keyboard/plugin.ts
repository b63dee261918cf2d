/** What keyboards and screen readers need from all our panels and dialogs alike. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Dialog } from '@jupyterlab/apputils';
import { UUID } from '@lumino/coreutils';

import { FocusKeeper } from './focus';
import { ignoreRepeatedPresses } from './presses';
import { stopsIn } from './stops';

const OUR_DIALOG = '.jp-Dialog:has(.jp-Agents-dialog)';

export const keyboardPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:keyboard',
  description:
    'Keeps the focus safe when a control goes, ignores double presses, and names our dialogs.',
  autoStart: true,
  activate: () => {
    const keeper = new FocusKeeper();
    ignoreRepeatedPresses();
    window.addEventListener('keydown', wrapTabInDialog, true);
    Dialog.tracker.widgetAdded.connect((_, { node, disposed }) => {
      const recover = keeper.remember();
      disposed.connect(() => queueMicrotask(recover));
      const drawing = new MutationObserver(() => {
        if (node.matches(OUR_DIALOG)) {
          drawing.disconnect();
          labelAndFocus(node);
        }
      });
      drawing.observe(node, { childList: true, subtree: true });
    });
  }
};

/** JupyterLab finds a dialog's first stop before React draws the body, so Tab would skip that. */
function wrapTabInDialog(event: KeyboardEvent): void {
  const { key, shiftKey, target } = event;
  const dialog = key === 'Tab' && target instanceof Element && target.closest(OUR_DIALOG);
  const stops = dialog ? stopsIn(dialog) : [];
  if (target === stops.at(shiftKey ? 0 : -1)) {
    event.preventDefault();
    event.stopPropagation();
    stops.at(shiftKey ? -1 : 0)?.focus();
  }
}

/** JupyterLab gives a dialog with a React body no name, and no focus until the page is idle. */
function labelAndFocus(dialog: HTMLElement): void {
  const id = UUID.uuid4();
  dialog.querySelector('.jp-Dialog-header')?.setAttribute('id', id);
  dialog.setAttribute('aria-labelledby', id);
  if (!dialog.contains(document.activeElement)) {
    dialog.tabIndex = -1;
    dialog.focus();
  }
}

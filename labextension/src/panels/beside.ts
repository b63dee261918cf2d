/** Keeps documents beside the session panels, where JupyterLab would open them on top. */
import {
  ILabShell,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Widget } from '@lumino/widgets';

import { SessionPanel } from './panels';

export const besidePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:beside',
  description: 'Opens documents beside a session panel instead of over it.',
  autoStart: true,
  requires: [IDocumentWidgetOpener],
  optional: [ILabShell],
  activate: (app, opener: IDocumentWidgetOpener, shell: ILabShell | null) => {
    void shell?.restored.then(() => {
      // A document that is open already is where the person wants it.
      const placed = new WeakSet<Widget>(shell.widgets('main'));
      opener.opened.connect((_, widget) => {
        if (!placed.has(widget) && shell.mode === 'multiple-document') {
          moveOffPanels(shell, widget);
        }
        placed.add(widget);
      });
    });
  }
};

/** Where a widget goes so as not to cover a panel: over something else in view, or to its left. */
export function placeBeside(
  shell: JupyterFrontEnd.IShell,
  panel: Widget,
  widget: Widget
): DocumentRegistry.IOpenOptions {
  const elsewhere = [...shell.widgets('main')].find(
    other => other !== widget && other.isVisible && !(other instanceof SessionPanel)
  );
  return elsewhere
    ? { mode: 'tab-after', ref: elsewhere.id }
    : { mode: 'split-left', ref: panel.id };
}

function moveOffPanels(shell: ILabShell, widget: Widget): void {
  const tabs = shell.getMainAreaTabBar(widget);
  const titles = tabs?.titles ?? [];
  const neighbours = titles.map(title => title.owner).filter(owner => owner !== widget);
  const [panel] = neighbours;
  if (!panel || !neighbours.every(owner => owner instanceof SessionPanel)) {
    return;
  }
  shell.add(widget, 'main', {
    ...placeBeside(shell, panel, widget),
    activate: tabs?.currentTitle === widget.title // One that opened in the background stays there.
  });
}

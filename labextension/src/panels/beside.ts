/** Keeps documents beside the session panels, where JupyterLab would open them on top. */
import {
  ILabShell,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin
} from '@jupyterlab/application';
import { IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { CommandRegistry } from '@lumino/commands';
import type { Widget } from '@lumino/widgets';

import { Stored } from '../common/stored';
import { tabBarOf } from '../common/tabBar';
import { isPhone } from './linked';
import { SessionPanel } from './panels';

const LAUNCHER = 'launcher:create';
/** In pixels. A chat and a review each need half of it. */
const ROOM_FOR_TWO = 600;

export function isLauncher(widget: Widget | null): boolean {
  return widget?.id.startsWith('launcher-') ?? false;
}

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
      void restoreLauncher(shell, app.commands);
      opener.opened.connect((_, widget) => {
        if (!placed.has(widget) && shell.mode === 'multiple-document') {
          moveOffPanels(shell, widget);
        }
        placed.add(widget);
      });
    });
  }
};

/**
 * Where a widget goes so as not to cover a panel: over something else in view, or to its left. Where
 * the whole main area is too narrow for two, it covers the panel after all.
 */
export function placeBeside(
  shell: JupyterFrontEnd.IShell,
  panel: Widget,
  widget: Widget
): DocumentRegistry.IOpenOptions {
  const elsewhere = [...shell.widgets('main')].find(
    other => other !== widget && other.isVisible && !(other instanceof SessionPanel)
  );
  const cramped = (panel.parent?.node.clientWidth ?? Infinity) < ROOM_FOR_TWO;
  return elsewhere || cramped
    ? { mode: 'tab-after', ref: (elsewhere ?? panel).id }
    : { mode: 'split-left', ref: panel.id };
}

/** JupyterLab restores no Launcher, so the panels that were beside one would fill the window. */
async function restoreLauncher(shell: ILabShell, commands: CommandRegistry): Promise<void> {
  const wasOpen = new Stored('launcher', value => typeof value === 'boolean', 'sessionStorage');
  const restored = [...shell.widgets('main')];
  const [panel] = restored;
  const alone = panel && restored.every(widget => widget instanceof SessionPanel);
  const wanted = wasOpen.get() !== false && shell.mode === 'multiple-document' && !isPhone();
  if (alone && wanted && commands.hasCommand(LAUNCHER)) {
    const launcher = (await commands.execute(LAUNCHER, { activate: false })) as Widget;
    shell.add(launcher, 'main', { mode: 'split-left', ref: panel.id, activate: false });
  }
  shell.layoutModified.connect(() => wasOpen.set([...shell.widgets('main')].some(isLauncher)));
}

function moveOffPanels(shell: ILabShell, widget: Widget): void {
  const tabs = tabBarOf(widget);
  const neighbours = (tabs?.titles ?? []).map(({ owner }) => owner).filter(one => one !== widget);
  const others = neighbours.filter(one => !isLauncher(one));
  const [panel] = others;
  if (!panel || !others.every(one => one instanceof SessionPanel)) {
    return;
  }
  shell.add(widget, 'main', {
    ...placeBeside(shell, panel, widget),
    activate: tabs?.currentTitle === widget.title // One that opened in the background stays there.
  });
  // A Launcher moves what its card has made into its own place, and then goes.
  for (const launcher of neighbours.filter(isLauncher)) {
    launcher.disposed.connect(() => queueMicrotask(() => moveOffPanels(shell, widget)), widget);
  }
}

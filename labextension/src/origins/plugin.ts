/** Adds How Was This Made? and Who Wrote This. Their code loads on first use. */
import type { JupyterFrontEnd, JupyterFrontEndPlugin } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { IFileBrowserFactory } from '@jupyterlab/filebrowser';
import { FileEditor } from '@jupyterlab/fileeditor';
import { Notebook, NotebookPanel } from '@jupyterlab/notebook';

import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { infoIcon } from '../common/icons';
import { attempt } from '../common/report';
import { pointedAt } from '../history/pointedAt';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';
import type { Margin } from './margin';
import type { OriginArgs } from './OriginView';

export const originsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:origins',
  description: 'Says how a file or an output was made, and who wrote each line or cell.',
  autoStart: true,
  requires: [IViews, IDocumentManager],
  optional: [IFileBrowserFactory],
  activate: (
    app,
    views: Views,
    documents: IDocumentManager,
    browsers: IFileBrowserFactory | null
  ) => {
    addOrigin(app, views, pointedAt(app, documents, browsers));
    addMargin(app, views);
  }
};

function addOrigin(app: JupyterFrontEnd, views: Views, pathOf: ReturnType<typeof pointedAt>): void {
  const command = CommandIDs.origin;
  const tabs = new Tabs<OriginArgs>(app, views, {
    command,
    icon: infoIcon,
    subject: ({ path, cell, version }) => JSON.stringify([path, cell, version]),
    label: ({ path, cell }) =>
      cell
        ? trans.__('Origin: Output in %1', PathExt.basename(path))
        : trans.__('Origin: %1', PathExt.basename(path)),
    load: async () => (await import('./OriginView')).OriginView
  });

  /** In a notebook, the question is about the active cell's output. */
  const activeCell = async (): Promise<string | undefined> => {
    const panel = app.shell.currentWidget;
    if (!(panel instanceof NotebookPanel) || panel.content.activeCell?.model.type !== 'code') {
      return undefined;
    }
    const { context, content } = panel;
    // Older formats save no ids.
    const hasIds = context.model.nbformatMinor >= 5;
    const cell = hasIds ? content.activeCell?.model.id : String(content.activeCellIndex + 1);
    // The server saves a shared notebook by itself, and the view follows.
    if (context.model.dirty && !context.model.collaborative && mayEdit()) {
      await context.save().catch(() => undefined); // The answer is then about what was last saved.
    }
    return cell;
  };

  tabs.addCommand(trans.__('History'), {
    label: trans.__('How Was This Made?'),
    caption: trans.__('The run that made this file or output, its author, and what it read'),
    describedBy: takes({
      path: ['string', trans.__('The file, if not the current one')],
      cell: ['string', trans.__('The id or number of a cell, to ask about its output')],
      version: ['string', trans.__('The version, if not the present one')]
    }),
    isEnabled: args => !!pathOf(args),
    execute: async (args: Partial<OriginArgs> & { from?: string }) => {
      const path = pathOf(args);
      if (path) {
        const cell = args.path || args.from ? args.cell : await activeCell();
        tabs.open({ path, cell, version: args.version });
      }
    }
  });
  const menu = app.contextMenu;
  const file = '.jp-DirListing-item[data-isdir="false"]';
  menu.addItem({ command, args: { from: 'browser' }, selector: file, rank: 4.6 });
  menu.addItem({
    command,
    args: { from: 'tab' },
    selector: '[data-type="document-title"]',
    rank: 25
  });
  menu.addItem({ command, selector: '.jp-Notebook .jp-CodeCell', rank: 12.1 });
  menu.addItem({ command, selector: '.jp-ImageViewer' });
}

function addMargin(app: JupyterFrontEnd, views: Views): void {
  const margins = new WeakMap<DocumentWidget, Promise<Margin>>();
  const current = () => {
    const widget = app.shell.currentWidget;
    const content = widget instanceof DocumentWidget && (widget as DocumentWidget).content;
    return content instanceof Notebook || content instanceof FileEditor
      ? (widget as DocumentWidget<Notebook | FileEditor>)
      : undefined;
  };

  app.commands.addCommand(CommandIDs.whoWrote, {
    label: trans.__('Who Wrote This'),
    caption: trans.__('Show the author of each line or cell in the margin'),
    describedBy: takes(),
    isEnabled: () => !!current(),
    isToggled: () => margins.has(current()!),
    execute: async () => {
      const document = current();
      const shown = document && margins.get(document);
      if (shown) {
        margins.delete(document);
        (await shown).dispose();
      } else if (document) {
        const opening = import('./margin').then(
          ({ Margin }) => new Margin(document, views.services)
        );
        margins.set(document, opening);
        const loading = opening.then(margin => margin.load());
        if (!(await attempt(trans.__('Could not say who wrote this'), loading))) {
          margins.delete(document);
          (await opening).dispose();
        }
      }
      app.commands.notifyCommandChanged(CommandIDs.whoWrote);
    }
  });
  app.commands.addCommand(CommandIDs.turnAtCursor, {
    label: trans.__('Review the Turn That Wrote This'),
    caption: trans.__('For the line or cell that the cursor is in'),
    describedBy: takes(),
    isEnabled: () => !!current(),
    execute: async () => {
      const document = current();
      const { reviewAtCursor } = await import('./margin');
      if (document) {
        await attempt(
          trans.__('Could not find the turn'),
          reviewAtCursor(document, views.services)
        );
      }
    }
  });
  for (const command of [CommandIDs.whoWrote, CommandIDs.turnAtCursor]) {
    views.palette?.addItem({ command, category: trans.__('History') });
  }
  const command = CommandIDs.whoWrote;
  app.contextMenu.addItem({ command, selector: '.jp-Notebook .jp-Cell', rank: 12.2 });
  app.contextMenu.addItem({ command, selector: '.jp-FileEditor', rank: 20 });
}

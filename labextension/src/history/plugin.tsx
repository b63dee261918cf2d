/** Adds the History sidebar and each file's and folder's history. Their code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { PathExt } from '@jupyterlab/coreutils';
import { IDocumentManager } from '@jupyterlab/docmanager';
import { IFileBrowserFactory } from '@jupyterlab/filebrowser';
import { historyIcon } from '@jupyterlab/ui-components';
import React from 'react';

import { mayEdit } from '../client/role';
import { Value } from '../client/value';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import { addSidebar } from '../common/sidebar';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';
import { ViewWidget } from '../views/widget';
import type { FileHistoryArgs } from './FileHistory';
import { pointedAt } from './pointedAt';

export const fileHistoryPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:file-history',
  description: 'Shows the versions of a file, or what happened in a folder.',
  autoStart: true,
  requires: [IViews, IDocumentManager],
  optional: [IFileBrowserFactory],
  activate: (
    app,
    views: Views,
    documents: IDocumentManager,
    browsers: IFileBrowserFactory | null
  ) => {
    const command = CommandIDs.fileHistory;
    const tabs = new Tabs<FileHistoryArgs>(app, views, {
      command,
      icon: historyIcon,
      subject: args => args.path,
      label: args => trans.__('History: %1', PathExt.basename(args.path)),
      load: async () => (await import('./FileHistory')).FileHistory
    });

    const pathOf = pointedAt(app, documents, browsers);

    tabs.addCommand(trans.__('History'), {
      label: args =>
        args.folder ? trans.__('Show Folder History') : trans.__('Show File History'),
      icon: args => (args.from ? historyIcon.bindprops({ stylesheet: 'menuItem' }) : undefined),
      describedBy: takes({
        path: ['string', trans.__('The file or folder, if not the current one')],
        version: ['string', trans.__('The version to show')],
        compare: ['string', trans.__('A version to compare it with')]
      }),
      isEnabled: args => !!pathOf(args),
      execute: (args: Partial<FileHistoryArgs>) => {
        const path = pathOf(args);
        if (path) {
          tabs.open({ path, version: args.version, compare: args.compare });
        }
      }
    });
    app.contextMenu.addItem({
      command,
      args: { from: 'browser' },
      selector: '.jp-DirListing-item[data-isdir="false"]',
      rank: 4.5
    });
    app.contextMenu.addItem({
      command,
      args: { from: 'browser', folder: true },
      selector: '.jp-DirListing-item[data-isdir="true"]',
      rank: 4.5
    });
    app.contextMenu.addItem({
      command,
      args: { from: 'tab' },
      selector: '[data-type="document-title"]',
      rank: 24
    });
  }
};

export const projectHistoryPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:history',
  description: 'Shows the history of the project in the left sidebar.',
  autoStart: true,
  requires: [IViews, IDocumentManager],
  activate: (app, views: Views, documents: IDocumentManager) => {
    const { services, restorer, palette } = views;
    const current = new Value<string | undefined>(undefined);
    app.shell.currentChanged?.connect((_, { newValue }) => {
      const context = newValue && documents.contextForWidget(newValue);
      current.set(context?.localPath ?? current.get());
    });

    const sidebar = new ViewWidget(services, async () => {
      const { ProjectHistory } = await import('./ProjectHistory');
      return <ProjectHistory current={current} />;
    });
    addSidebar(
      sidebar,
      {
        id: 'jp-agents-history',
        icon: historyIcon,
        label: trans.__('History'),
        rank: 260,
        type: 'History'
      },
      app.shell,
      restorer
    );

    app.commands.addCommand(CommandIDs.history, {
      label: trans.__('Show Project History'),
      describedBy: takes(),
      execute: () => app.shell.activateById(sidebar.id)
    });
    app.commands.addCommand(CommandIDs.checkpoint, {
      label: trans.__('New Checkpoint of the Project…'),
      isEnabled: mayEdit,
      describedBy: takes(),
      execute: async () => {
        const { nameCheckpoint } = await import('./actions');
        await attempt(trans.__('Could not make the checkpoint'), nameCheckpoint(services));
      }
    });
    for (const command of [CommandIDs.history, CommandIDs.checkpoint]) {
      palette?.addItem({ command, category: trans.__('History') });
    }
  }
};

/** Adds the Agents sidebar, and the commands that show it and search in it. */
import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { CommandIDs, takes } from '../common/commands';
import { agentIcon } from '../common/icons';
import { addSidebar } from '../common/sidebar';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';
import { Sidebar } from './Sidebar';

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:sidebar',
  description: 'Lists the agent sessions in the left sidebar.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ILayoutRestorer, ICommandPalette],
  activate: (
    app,
    client: AgentsClient,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const sidebar = ReactWidget.create(<Sidebar client={client} commands={app.commands} />);
    addSidebar(
      sidebar,
      {
        id: 'jp-agents-sidebar',
        icon: agentIcon,
        label: trans.__('Agents'),
        rank: 250,
        type: 'Agents'
      },
      app.shell,
      restorer
    );

    app.commands.addCommand(CommandIDs.showSidebar, {
      label: trans.__('Show Agent Sessions'),
      describedBy: takes(),
      execute: () => {
        app.shell.activateById(sidebar.id);
        requestAnimationFrame(() => sidebar.node.querySelector('button')?.focus());
      }
    });
    app.commands.addCommand(CommandIDs.search, {
      label: trans.__('Search Agent Sessions'),
      describedBy: takes(),
      execute: async () => {
        await app.commands.execute(CommandIDs.showSidebar);
        requestAnimationFrame(() =>
          document.querySelector<HTMLElement>('.jp-Agents-search input')?.focus()
        );
      }
    });
    for (const command of [CommandIDs.showSidebar, CommandIDs.search]) {
      palette?.addItem({ command, category: trans.__('Agents') });
    }
  }
};

/** Adds the Agents sidebar. */
import { ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ITranslator } from '@jupyterlab/translation';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { agentIcon } from '../common/icons';
import { addSidebar } from '../common/sidebar';
import { bundle } from '../common/words';
import { CommandIDs, IAgentsClient } from '../tokens';
import { Sidebar } from './Sidebar';

export const sidebarPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:sidebar',
  description: 'Lists the agent sessions in the left sidebar.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ILayoutRestorer, ICommandPalette, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    const sidebar = ReactWidget.create(
      <Sidebar client={client} commands={app.commands} trans={trans} />
    );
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
      describedBy: { args: { type: 'object', properties: {} } },
      execute: () => {
        app.shell.activateById(sidebar.id);
        requestAnimationFrame(() => sidebar.node.querySelector('button')?.focus());
      }
    });
    palette?.addItem({ command: CommandIDs.showSidebar, category: trans.__('Agents') });
  }
};

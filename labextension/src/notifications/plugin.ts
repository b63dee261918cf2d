/** The command for a person's notification addresses. Its dialog's code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';

export const notificationsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:notifications',
  description: 'Lets a person choose where to be told of work that nobody is watching.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ICommandPalette],
  activate: ({ commands }, client: AgentsClient, palette: ICommandPalette | null) => {
    commands.addCommand(CommandIDs.notifications, {
      label: trans.__('Agent Notifications…'),
      caption: trans.__('Be told by mail, Slack, ntfy or a webhook when no tab is open'),
      describedBy: takes(),
      isEnabled: mayEdit,
      execute: () =>
        attempt(
          trans.__('Could not show your notification addresses'),
          import('./dialog').then(({ showNotifications }) => showNotifications(client.api))
        )
    });
    palette?.addItem({ command: CommandIDs.notifications, category: trans.__('Agents') });
  }
};

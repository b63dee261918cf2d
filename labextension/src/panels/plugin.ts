/** Provides the session panels, the command that opens one, and their return after a reload. */
import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';

import type { AgentsClient } from '../client/client';
import { CommandIDs, takes } from '../common/commands';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { SessionPanels } from './panels';

export const panelsPlugin: JupyterFrontEndPlugin<SessionPanels> = {
  id: 'jupyter-agents:panels',
  description: 'Opens sessions as tabs, and restores them after a reload.',
  autoStart: true,
  provides: ISessionPanels,
  requires: [IAgentsClient],
  optional: [ILabShell, ILayoutRestorer],
  activate: (
    app,
    client: AgentsClient,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null
  ) => {
    const panels = new SessionPanels(app, client, labShell !== null);

    app.commands.addCommand(CommandIDs.open, {
      label: trans.__('Open Agent Session'),
      describedBy: takes(
        {
          id: ['string', trans.__('The session')],
          warm: ['boolean', trans.__('False leaves a stopped agent stopped')]
        },
        ['id']
      ),
      execute: ({ id, warm }) =>
        warm === false ? panels.show(id as string) : panels.open(id as string)
    });

    void restorer?.restore(panels.tracker, {
      command: CommandIDs.open,
      args: panel => ({ id: panel.session, warm: false }),
      name: panel => panel.session,
      // By then every plugin has registered its kind of panel.
      when: app.started
    });
    return panels;
  }
};

/** Provides the session panels, the command that opens one, and their return after a reload. */
import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ITranslator } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import { CommandIDs, takes } from '../common/commands';
import { bundle, IAgentsClient, ISessionPanels } from '../tokens';
import { SessionPanels } from './panels';

export const panelsPlugin: JupyterFrontEndPlugin<SessionPanels> = {
  id: 'jupyter-agents:panels',
  description: 'Opens sessions as tabs, and restores them after a reload.',
  autoStart: true,
  provides: ISessionPanels,
  requires: [IAgentsClient],
  optional: [ILabShell, ILayoutRestorer, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    labShell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    const panels = new SessionPanels(app, client, trans, labShell !== null);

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

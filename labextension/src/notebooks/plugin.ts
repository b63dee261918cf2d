/** Marks stale outputs in notebooks, and adds the command that checks one in a fresh kernel. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { INotebookTracker } from '@jupyterlab/notebook';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';
import { markStale } from './stale';
import { tellOfVariables } from './variablesNotice';

export const notebooksPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:notebooks',
  description: 'Marks stale outputs, and checks a notebook in a fresh kernel.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [INotebookTracker, ICommandPalette],
  activate: (
    app,
    client: AgentsClient,
    notebooks: INotebookTracker | null,
    palette: ICommandPalette | null
  ) => {
    const services = { client, commands: app.commands };
    notebooks?.forEach(panel => markStale(panel, services));
    notebooks?.widgetAdded.connect((_, panel) => markStale(panel, services));
    if (notebooks) {
      tellOfVariables(client, notebooks);
    }
    app.commands.addCommand(CommandIDs.checkNotebook, {
      label: trans.__('Check in a Fresh Kernel'),
      caption: trans.__('Run all cells in a new kernel, on a copy of the project'),
      describedBy: takes(),
      isEnabled: () => mayEdit() && !!notebooks?.currentWidget,
      execute: async () => {
        const panel = notebooks?.currentWidget;
        if (panel) {
          const { checkNotebook } = await import('./check');
          await attempt(trans.__('Could not check the notebook'), checkNotebook(panel, services));
        }
      }
    });
    palette?.addItem({ command: CommandIDs.checkNotebook, category: trans.__('Agents') });
  }
};

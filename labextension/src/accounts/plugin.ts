/** Adds the command that opens Agent Accounts. The dialog's code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ITranslator } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import { attempt } from '../common/report';
import { bundle } from '../common/words';
import { CommandIDs, IAgentsClient } from '../tokens';

export const accountsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:accounts',
  description: 'Lets a person sign in to Codex and Claude Code, or give them an API key.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ICommandPalette, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    palette: ICommandPalette | null,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    const show = async (program: string | null) => {
      const { showAccounts } = await import('./dialog');
      await showAccounts(client.api, program, trans);
      await client.refreshDefinitions();
    };
    app.commands.addCommand(CommandIDs.signIn, {
      label: trans.__('Agent Accounts…'),
      caption: trans.__('Sign in to an agent, or add, replace or remove an API key'),
      describedBy: {
        args: {
          type: 'object',
          properties: {
            program: {
              type: 'string',
              description: trans.__('Show only this one, and close once it has a new credential')
            }
          }
        }
      },
      execute: ({ program }) =>
        attempt(
          trans.__('Could not show your accounts'),
          show(typeof program === 'string' ? program : null)
        )
    });
    palette?.addItem({ command: CommandIDs.signIn, category: trans.__('Agents') });
  }
};

/** Adds the commands for accounts and model servers. Their dialogs' code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, Notification } from '@jupyterlab/apputils';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';

export const accountsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:accounts',
  description:
    'Lets a person sign in to Codex and Claude Code, add an API key, or connect a model server.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ICommandPalette],
  activate: (app, client: AgentsClient, palette: ICommandPalette | null) => {
    const mayConnect = () => {
      const policy = client.policy.get();
      return mayEdit() && (!policy || (policy.own_definitions && !policy.off && !policy.provider));
    };
    const connect = async () => {
      const { showEndpointDialog } = await import('./EndpointDialog');
      const agent = await showEndpointDialog(client.api);
      const saved = agent && (await client.refreshDefinitions()).find(({ name }) => name === agent);
      if (saved) {
        const callback = () => void app.commands.execute(CommandIDs.create, { agent });
        Notification.success(trans.__('%1 answered, and is in the Launcher.', saved.title), {
          autoClose: 20_000,
          actions: [{ label: trans.__('Start a Session'), callback }]
        });
      }
    };
    const show = async (program: string | null) => {
      const { showAccounts } = await import('./dialog');
      await showAccounts(client.api, program, mayConnect() ? connect : null);
      await client.refreshDefinitions();
    };
    app.commands.addCommand(CommandIDs.signIn, {
      label: trans.__('Agent Accounts…'),
      caption: trans.__('Sign in to an agent, or add, replace or remove an API key'),
      describedBy: takes({
        program: ['string', trans.__('Show only this one, and close once it has a new credential')]
      }),
      execute: ({ program }) =>
        attempt(
          trans.__('Could not show your accounts'),
          show(typeof program === 'string' ? program : null)
        )
    });
    app.commands.addCommand(CommandIDs.connectModel, {
      label: trans.__('Connect a Model Server…'),
      caption: trans.__('Run an agent on Ollama, LM Studio, vLLM or a gateway'),
      describedBy: takes(),
      isEnabled: mayConnect,
      execute: () => attempt(trans.__('Could not connect a model server'), connect())
    });
    for (const command of [CommandIDs.signIn, CommandIDs.connectModel]) {
      palette?.addItem({ command, category: trans.__('Agents') });
    }
  }
};

/** The command that goes on with a conversation begun outside Jupyter, and its Launcher card. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ILauncher } from '@jupyterlab/launcher';
import { historyIcon } from '@jupyterlab/ui-components';
import type { IDisposable } from '@lumino/disposable';

import type { AgentsClient } from '../client/client';
import { role } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';

export const conversationsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:conversations',
  description: 'Goes on with a conversation that Codex or Claude Code began outside Jupyter.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ILauncher, ICommandPalette],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    launcher: ILauncher | null,
    palette: ICommandPalette | null
  ) => {
    const [command, category] = [CommandIDs.conversations, trans.__('Agents')];
    const choose = async () => {
      const session = await (await import('./Picker')).pickConversation(client);
      return session && panels.open(session);
    };
    app.commands.addCommand(command, {
      label: args =>
        args.isLauncher
          ? trans.__('Begun Outside…')
          : trans.__('Continue an Outside Conversation…'),
      caption: trans.__(
        'Go on with a conversation that Codex or Claude Code began outside Jupyter'
      ),
      icon: args => (args.isLauncher ? historyIcon : undefined),
      describedBy: takes({ isLauncher: ['boolean', trans.__('Whether a card runs it')] }),
      isEnabled: () => role.get() === 'admin',
      execute: async () => {
        await attempt(trans.__('Could not go on with the conversation'), choose());
      }
    });
    palette?.addItem({ command, category });

    let card: IDisposable | undefined;
    const offer = () => {
      card?.dispose();
      const any = client.definitions
        .get()
        .some(each => ['codex', 'claude'].includes(each.driver ?? ''));
      const item = { command, category, categoryRank: 30, rank: 1000, args: { isLauncher: true } };
      card = any && role.get() === 'admin' ? launcher?.add(item) : undefined;
    };
    offer();
    client.definitions.changed.connect(offer);
    role.changed.connect(offer);
  }
};

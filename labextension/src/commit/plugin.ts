/** The command that commits a session's changes. Its dialog loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { attempt } from '../common/report';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';

export const commitPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:commit',
  description: 'Commits what a session or a turn changed to git.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ICommandPalette],
  activate: (app, client: AgentsClient, panels: SessionPanels, palette: ICommandPalette | null) => {
    const sessionOf = ({ id }: ReadonlyPartialJSONObject) =>
      typeof id === 'string' ? id : panels.tracker.currentWidget?.session;
    const show = async (session: string, turn: string | undefined) =>
      (await import('./CommitDialog')).showCommitDialog(client.api, session, turn);

    app.commands.addCommand(CommandIDs.commit, {
      label: trans.__('Commit Changes…'),
      caption: trans.__('Commit what the agent changed and nobody has undone, and nothing else'),
      describedBy: takes({
        id: ['string', trans.__('The session; by default the current one')],
        turn: ['string', trans.__('One turn, instead of them all')]
      }),
      isEnabled: args => mayEdit() && client.sessions.get().has(sessionOf(args) ?? ''),
      execute: async args => {
        const [session, turn] = [sessionOf(args), typeof args.turn === 'string' ? args.turn : ''];
        if (session) {
          await attempt(trans.__('Could not commit'), show(session, turn || undefined));
        }
      }
    });
    palette?.addItem({ command: CommandIDs.commit, category: trans.__('Agents') });
  }
};

/** The commands that try a prompt in several ways, and compare them. Their code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { mayEdit } from '../client/role';
import type { Reference } from '../client/types';
import { CommandIDs, takes } from '../common/commands';
import { attemptsIcon } from '../common/icons';
import type { Pointers } from '../documents/pointers';
import type { SessionPanels } from '../panels/panels';
import { IPointers, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';
import type { CompareArgs } from './CompareView';

export const attemptsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:attempts',
  description: 'Sends one prompt to several agents, and compares what they did.',
  autoStart: true,
  requires: [IViews, ISessionPanels, IPointers],
  activate: (app, views: Views, panels: SessionPanels, pointers: Pointers) => {
    const { client } = views.services;
    const sessions = () => [...client.sessions.get().values()];
    const tabs = new Tabs<CompareArgs>(app, views, {
      command: CommandIDs.compare,
      icon: attemptsIcon,
      wide: true,
      subject: args => args.attempts,
      label: ({ attempts }) =>
        trans.__('Attempts: %1', sessions().find(each => each.attempt?.id === attempts)?.title),
      load: async () => (await import('./CompareView')).compareView(pointers, panels)
    });

    /** Those that a session is one of, or else the latest that were started from it. */
    const attemptsOf = ({ attempts, id }: { attempts?: string; id?: string }) => {
      const session = id ?? panels.tracker.currentWidget?.session;
      const newestFirst = sessions().sort((a, b) => b.created.localeCompare(a.created));
      const related = newestFirst.find(each => [each.id, each.attempt?.session].includes(session));
      return attempts ?? (session && related?.attempt?.id);
    };
    tabs.addCommand(trans.__('Agents'), {
      label: trans.__('Compare Attempts'),
      describedBy: takes({
        attempts: ['string', trans.__('Their id')],
        id: ['string', trans.__('Or a session that is one of them, or that they started from')]
      }),
      isEnabled: args => !!attemptsOf(args),
      execute: async args => {
        const attempts = attemptsOf(args);
        if (attempts) {
          const known = await client.api.get('/attempts');
          const [first] = known.attempts.find(each => each.id === attempts)?.sessions ?? [];
          if (first) {
            await client.session(first); // Its title names the tab.
            tabs.open({ attempts });
          }
        }
      }
    });

    app.commands.addCommand(CommandIDs.tryWays, {
      label: trans.__('Try Several Ways…'),
      describedBy: takes(
        {
          id: ['string', trans.__('The session')],
          text: ['string', trans.__('The prompt')],
          turn: ['string', trans.__('Begin just before this turn')],
          context: ['array', trans.__('What the prompt points at')]
        },
        ['id', 'text']
      ),
      isEnabled: () => mayEdit(),
      execute: async args => {
        const { id, ...prompt } = args as {
          id: string;
          text: string;
          turn?: string;
          context?: Reference[];
        };
        const { askForWays } = await import('./TryDialog');
        const attempts = await askForWays(client, await client.session(id), prompt);
        if (attempts) {
          void app.commands.execute(CommandIDs.compare, { attempts });
        }
        return attempts !== null;
      }
    });
  }
};

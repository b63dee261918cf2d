/** The command that opens a review. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import { reviewIcon } from '../common/icons';
import type { SessionPanels } from '../panels/panels';
import { CommandIDs, ISessionPanels } from '../tokens';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';

/** Without a `turn` it is the whole session. */
export type ReviewArgs = { session: string; turn?: string; path?: string };

export const reviewPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:review',
  description: 'Shows what a turn or a session changed, to keep or reject.',
  autoStart: true,
  requires: [IViews, ISessionPanels],
  optional: [ICommandPalette],
  activate: (app, views: Views, panels: SessionPanels, palette: ICommandPalette | null) => {
    const { client, trans } = views.services;
    const tabs = new Tabs<ReviewArgs>(app, views, {
      command: CommandIDs.review,
      icon: reviewIcon,
      subject: args => args.session,
      label: args => trans.__('Review: %1', client.sessions.get().get(args.session)?.title),
      load: async () => (await import('./ReviewView')).ReviewView
    });
    // A session's menu names it as `id`.
    const sessionOf = ({ session, id }: Partial<ReviewArgs> & { id?: string }) =>
      session ?? id ?? panels.tracker.currentWidget?.session;

    app.commands.addCommand(CommandIDs.review, {
      label: trans.__('Review Changes'),
      caption: trans.__('See what the agent changed, and keep or reject it'),
      describedBy: {
        args: {
          type: 'object',
          properties: {
            session: { type: 'string', description: trans.__('The session') },
            turn: { type: 'string', description: trans.__('One turn, instead of them all') },
            path: { type: 'string', description: trans.__('The file to show first') }
          }
        }
      },
      isEnabled: args => sessionOf(args) !== undefined,
      execute: async (args: Partial<ReviewArgs>) => {
        const session = sessionOf(args);
        if (session) {
          await client.session(session);
          tabs.open({ session, turn: args.turn ?? undefined, path: args.path ?? undefined });
        }
      }
    });
    tabs.restore();
    palette?.addItem({ command: CommandIDs.review, category: trans.__('Agents') });
  }
};

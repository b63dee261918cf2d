/** Opens a session's attachments and artifacts in a tab. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { fileIcon } from '@jupyterlab/ui-components';

import type { SessionPanels } from '../panels/panels';
import { ISessionPanels } from '../tokens';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';
import { type FileArgs, OPEN_FILE } from './commands';

export const exchangePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:exchange',
  description: "Shows a session's attachments and artifacts.",
  autoStart: true,
  requires: [IViews, ISessionPanels],
  optional: [ICommandPalette],
  activate: (app, views: Views, panels: SessionPanels, palette: ICommandPalette | null) => {
    const { client, trans } = views.services;
    const tabs = new Tabs<FileArgs>(app, views, {
      command: OPEN_FILE,
      icon: fileIcon,
      subject: ({ session, file = '' }) => session + file,
      label: ({ session, name }) =>
        name ?? trans.__('Files: %1', client.sessions.get().get(session)?.title),
      load: async () => (await import('./FilesView')).FilesView
    });
    // A session's menu names it as `id`.
    const sessionOf = ({ session, id }: Partial<FileArgs> & { id?: string }) =>
      session ?? id ?? panels.tracker.currentWidget?.session;

    app.commands.addCommand(OPEN_FILE, {
      label: trans.__('Show Attachments and Artifacts'),
      describedBy: {
        args: {
          type: 'object',
          properties: {
            session: { type: 'string', description: trans.__('The session') },
            file: { type: 'string', description: trans.__('One file, instead of them all') },
            name: { type: 'string', description: trans.__("That file's name, for the tab") }
          }
        }
      },
      isEnabled: args => sessionOf(args) !== undefined,
      execute: async (args: Partial<FileArgs>) => {
        const session = sessionOf(args);
        if (session) {
          await client.session(session);
          tabs.open({ session, file: args.file ?? undefined, name: args.name ?? undefined });
        }
      }
    });
    tabs.restore();
    palette?.addItem({ command: OPEN_FILE, category: trans.__('Agents') });
  }
};

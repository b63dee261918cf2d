/** Opens a session's attachments and artifacts in a tab. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { fileIcon } from '@jupyterlab/ui-components';

import { CommandIDs } from '../common/commands';
import type { SessionPanels } from '../panels/panels';
import { ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { addSessionView, type SessionView } from '../views/sessions';
import type { Views } from '../views/tabs';
import type { FileArgs } from './FilesView';

export const exchangePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:exchange',
  description: "Shows a session's attachments and artifacts.",
  autoStart: true,
  requires: [IViews, ISessionPanels],
  activate: (app, views: Views, panels: SessionPanels) => {
    const { client } = views.services;
    const files: SessionView<FileArgs> = {
      command: CommandIDs.openFiles,
      title: trans.__('Show Attachments and Artifacts'),
      describes: {
        file: trans.__('One file, instead of them all'),
        name: trans.__("That file's name, for the tab")
      },
      icon: fileIcon,
      subject: ({ session, file = '' }) => session + file,
      label: ({ session, name }) =>
        name ?? trans.__('Files: %1', client.sessions.get().get(session)?.title),
      load: async () => (await import('./FilesView')).FilesView
    };
    addSessionView(app, views, panels, files);
  }
};

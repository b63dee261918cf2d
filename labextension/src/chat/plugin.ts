/** Makes the chat the panel of every driver that has none of its own. Its code loads after the page. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { ILatexTypesetter } from '@jupyterlab/rendermime';

import type { AgentsClient } from '../client/client';
import type { ProjectFiles } from '../documents/files';
import type { Pointers } from '../documents/pointers';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, IPointers, IProjectFiles, ISessionPanels } from '../tokens';

export const chatPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:chat',
  description: 'Shows a session as a chat.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, IProjectFiles, IPointers],
  optional: [IEditorLanguageRegistry, ILatexTypesetter],
  activate: (
    { commands, restored },
    client: AgentsClient,
    panels: SessionPanels,
    files: ProjectFiles,
    pointers: Pointers,
    languages: IEditorLanguageRegistry | null,
    typesetter: ILatexTypesetter | null
  ) => {
    panels.register('*', async ({ id }) => {
      const { lease } = client.watch(id); // The transcript and the code arrive side by side.
      try {
        const { ChatWidget } = await import('./widget');
        return new ChatWidget({ id, client, commands, pointers }, { files, languages, typesetter });
      } finally {
        lease.dispose();
      }
    });
    // Where there is a session to open, the code is there before anyone asks.
    void restored.then(() => {
      const loadEarly = () => {
        if (client.sessions.get().size > 0) {
          client.sessions.changed.disconnect(loadEarly);
          import('./widget').catch(() => undefined); // Opening tries again, and shows a failure.
        }
      };
      client.sessions.changed.connect(loadEarly);
      loadEarly();
    });
  }
};

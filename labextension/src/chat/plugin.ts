/** Makes the chat the panel of every driver that has none of its own. Its code loads on first use. */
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
    { commands },
    client: AgentsClient,
    panels: SessionPanels,
    files: ProjectFiles,
    pointers: Pointers,
    languages: IEditorLanguageRegistry | null,
    typesetter: ILatexTypesetter | null
  ) => {
    panels.register('*', async ({ id }) => {
      const { ChatWidget } = await import('./widget');
      return new ChatWidget({ id, client, commands, pointers }, { files, languages, typesetter });
    });
  }
};

/** Makes the terminal the panel of the `terminal` driver. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IThemeManager } from '@jupyterlab/apputils';
import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { ISettingRegistry } from '@jupyterlab/settingregistry';

import type { AgentsClient } from '../client/client';
import type { ProjectFiles } from '../documents/files';
import type { Pointers } from '../documents/pointers';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, IPointers, IProjectFiles, ISessionPanels } from '../tokens';

const JUPYTERS_TERMINAL = '@jupyterlab/terminal-extension:plugin';

export const terminalPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:terminal',
  description: 'Shows a session as a shared terminal, with its turns beside it.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, IProjectFiles, IPointers],
  optional: [IEditorLanguageRegistry, IThemeManager, ISettingRegistry],
  activate: (
    { commands },
    client: AgentsClient,
    panels: SessionPanels,
    files: ProjectFiles,
    pointers: Pointers,
    languages: IEditorLanguageRegistry | null,
    themes: IThemeManager | null,
    registry: ISettingRegistry | null
  ) => {
    panels.register('terminal', async ({ id }) => {
      const [{ TerminalWidget }, settings] = await Promise.all([
        import('./widget'),
        // People have set their font and screen-reader mode there, unless terminals are disabled.
        registry?.load(JUPYTERS_TERMINAL).catch(() => undefined)
      ]);
      return new TerminalWidget(
        { id, client, commands, pointers },
        { files, languages, typesetter: null },
        { api: client.api, themes, settings }
      );
    });
  }
};

/** Gathers what views, such as review and history, need from JupyterLab. */
import { ILabShell, ILayoutRestorer, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import { Token } from '@lumino/coreutils';

import type { AgentsClient } from '../client/client';
import type { ProjectFiles } from '../documents/files';
import { IAgentsClient, IProjectFiles } from '../tokens';
import type { Views } from './tabs';

export const IViews = new Token<Views>('jupyter-agents:IViews', 'What review and history share.');

export const viewsPlugin: JupyterFrontEndPlugin<Views> = {
  id: 'jupyter-agents:views',
  description: 'Provides what the review and history views share.',
  provides: IViews,
  requires: [IAgentsClient, IProjectFiles, IRenderMimeRegistry],
  optional: [IEditorLanguageRegistry, ILabShell, ILayoutRestorer, ICommandPalette],
  activate: (
    { commands },
    client: AgentsClient,
    files: ProjectFiles,
    rendermime: IRenderMimeRegistry,
    languages: IEditorLanguageRegistry | null,
    shell: ILabShell | null,
    restorer: ILayoutRestorer | null,
    palette: ICommandPalette | null
  ) => {
    const typesetter = rendermime.latexTypesetter;
    return {
      services: { client, commands, files, rendermime, languages, typesetter },
      docked: shell !== null,
      restorer,
      palette
    };
  }
};

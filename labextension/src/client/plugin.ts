/** Provides the client. It connects in the background, so JupyterLab never waits for it. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ITranslator } from '@jupyterlab/translation';

import { IAgentsClient } from '../tokens';
import { translateWith } from '../translation';
import { AgentsClient } from './client';

export const clientPlugin: JupyterFrontEndPlugin<AgentsClient> = {
  id: 'jupyter-agents:client',
  description: 'Connects to the server extension.',
  provides: IAgentsClient,
  optional: [ITranslator],
  activate: (app, translator: ITranslator | null) => {
    translateWith(translator);
    return new AgentsClient(app.serviceManager.serverSettings);
  }
};

/** The tokens by which the plugins find each other. */
import { Token } from '@lumino/coreutils';

import type { AgentsClient } from './client/client';
import type { ProjectFiles } from './documents/files';
import type { Pointers } from './documents/pointers';
import type { SessionPanels } from './panels/panels';

export const IAgentsClient = new Token<AgentsClient>(
  'jupyter-agents:IAgentsClient',
  'The routes, the WebSocket, and what is known about sessions and history.'
);

export const IProjectFiles = new Token<ProjectFiles>(
  'jupyter-agents:IProjectFiles',
  'Finds and opens the files that agents name.'
);

export const IPointers = new Token<Pointers>(
  'jupyter-agents:IPointers',
  'The document, cell or selection that the person is in, and what their next prompts point at.'
);

export const ISessionPanels = new Token<SessionPanels>(
  'jupyter-agents:ISessionPanels',
  'The open session panels, and which kind of panel shows each driver.'
);

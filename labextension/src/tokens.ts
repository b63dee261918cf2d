/** What the plugins share: their tokens and the ids of their commands. */
import { Token } from '@lumino/coreutils';

import type { AgentsClient } from './client/client';
import type { Pointers } from './context/pointers';
import type { ProjectFiles } from './documents/files';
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

/** Commands about one session take its `id`, and otherwise act on the current panel's. */
export const CommandIDs = {
  create: 'agents:new',
  more: 'agents:more',
  definitions: 'agents:definitions',
  launchDetails: 'agents:launch-details',
  /** Takes a definition's `sign_in` as `program`, and resolves when its dialog has closed. */
  signIn: 'agents:sign-in',
  connectModel: 'agents:connect-model',
  open: 'agents:open',
  ask: 'agents:ask',
  fix: 'agents:fix',
  rename: 'agents:rename',
  share: 'agents:share',
  fork: 'agents:fork',
  review: 'agents:review',
  openFiles: 'agents:open-files',
  resolve: 'agents:resolve',
  fileHistory: 'agents:file-history',
  history: 'agents:history',
  checkpoint: 'agents:checkpoint',
  follow: 'agents:follow',
  takeOver: 'agents:take-over',
  handBack: 'agents:hand-back',
  interrupt: 'agents:interrupt',
  stop: 'agents:stop',
  restart: 'agents:restart',
  rebuild: 'agents:rebuild',
  reset: 'agents:reset',
  delete: 'agents:delete',
  archive: 'agents:archive',
  exportMarkdown: 'agents:export-markdown',
  exportJson: 'agents:export-json',
  exportHandIn: 'agents:export-hand-in',
  memory: 'agents:memory',
  setName: 'agents:set-name',
  search: 'agents:search',
  showSidebar: 'agents:show-sidebar'
} as const;

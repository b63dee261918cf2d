/** Links to a session: `?agent-session=ID` on JupyterLab's address opens it. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { PageConfig } from '@jupyterlab/coreutils';

import { attempt } from '../common/report';
import { ISessionPanels } from '../tokens';
import { trans } from '../translation';
import type { SessionPanels } from './panels';
import { chooseWorkspace } from './workspace';

const PARAMETER = 'agent-session';

// Read as the module loads, because JupyterLab rewrites the address while it starts.
const linked = new URLSearchParams(window.location.search).get(PARAMETER);
chooseWorkspace(linked !== null);

export function sessionLink(id: string): string {
  // Not JupyterLab's address to share, which on a Hub leads each person to their own server.
  const page = PageConfig.getUrl({ mode: 'multiple-document', workspace: 'default', treePath: '' });
  const url = new URL(page, window.location.href);
  url.searchParams.set(PARAMETER, id);
  return url.href;
}

export const linkPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:link',
  description: 'Opens the session that the address names.',
  autoStart: true,
  requires: [ISessionPanels],
  activate: (app, panels: SessionPanels) => {
    if (!linked) {
      return;
    }
    void app.restored.then(async () => {
      await attempt(trans.__('Could not open the linked session'), panels.open(linked));
      // Otherwise every reload would bring the panel back, even after it was closed.
      const url = new URL(window.location.href);
      url.searchParams.delete(PARAMETER);
      window.history.replaceState(window.history.state, '', url);
    });
  }
};

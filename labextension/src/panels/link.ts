/** Links to a session: `?agent-session=ID` on JupyterLab's address opens it. */
import { ILabShell, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';

import type { AgentsClient } from '../client/client';
import { attempt } from '../common/report';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { isPhone, linked, REQUEST, SESSION } from './linked';
import type { SessionPanels } from './panels';
import { chooseWorkspace } from './workspace';

chooseWorkspace(linked.session !== null);

export function sessionLink(id: string): string {
  // Not JupyterLab's address to share, which on a Hub leads each person to their own server.
  const page = PageConfig.getUrl({ mode: 'multiple-document', workspace: 'default', treePath: '' });
  const url = new URL(page, window.location.href);
  url.searchParams.set(SESSION, id);
  return url.href;
}

export const linkPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:link',
  description: 'Opens the session that the address names.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ILabShell],
  activate: (app, client: AgentsClient, panels: SessionPanels, shell: ILabShell | null) => {
    const { session, request } = linked;
    if (!session) {
      return;
    }
    const open = async () => {
      const panel = await panels.open(session);
      if (shell && isPhone()) {
        shell.collapseLeft();
        shell.collapseRight();
        for (const side of ['left', 'right'] as const) {
          if (shell.isSideTabBarVisible(side)) {
            shell.toggleSideTabBarVisibility(side);
          }
        }
        // Beside the Launcher, the panel would be a sliver.
        for (const other of [...shell.widgets('main')].filter(each => each !== panel)) {
          shell.add(other, 'main', { mode: 'tab-after', ref: panel.id, activate: false });
        }
        shell.activateById(panel.id);
      }
      const { requests } = await client.session(session);
      if (request && requests.length === 0) {
        Notification.info(trans.__('That question needs no answer any more.'), { autoClose: 8000 });
      }
    };
    void app.restored.then(async () => {
      await attempt(trans.__('Could not open the linked session'), open());
      // Otherwise every reload would bring the panel back, even after it was closed.
      const url = new URL(window.location.href);
      url.searchParams.delete(SESSION);
      url.searchParams.delete(REQUEST);
      window.history.replaceState(window.history.state, '', url);
    });
  }
};

/** Lists the agents that have a process in JupyterLab's Running panel. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IRunningSessionManagers } from '@jupyterlab/running';

import type { AgentsClient } from '../client/client';
import { hasRuntime } from '../client/sessions';
import { CommandIDs } from '../common/commands';
import { agentIcon } from '../common/icons';
import { stateLabel } from '../common/words';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';

export const runningPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:running',
  description: 'Adds a section for agents to the Running panel.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [IRunningSessionManagers],
  activate: ({ commands }, client: AgentsClient, managers: IRunningSessionManagers | null) => {
    const running = () => [...client.sessions.get().values()].filter(hasRuntime);
    const stop = (id: string) => void commands.execute(CommandIDs.stop, { id });
    managers?.add({
      name: trans.__('Agents'),
      supportsMultipleViews: false,
      running: () =>
        running().map(({ id, title, agent_title, state }) => ({
          icon: () => agentIcon,
          label: () => title,
          labelTitle: () => `${title} (${agent_title})`,
          detail: () => stateLabel(state),
          open: () => void commands.execute(CommandIDs.open, { id }),
          shutdown: () => stop(id)
        })),
      runningChanged: client.sessions.changed,
      refreshRunning: () => undefined, // The socket keeps the list current.
      shutdownAll: () => running().forEach(({ id }) => stop(id)),
      shutdownLabel: trans.__('Stop'),
      shutdownAllLabel: trans.__('Stop All'),
      shutdownAllConfirmationText: trans.__(
        'Stop all agents? Their sessions stay, and the next prompt starts them again.'
      )
    });
  }
};

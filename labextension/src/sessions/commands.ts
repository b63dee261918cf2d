/** The commands that act on one session. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette, InputDialog } from '@jupyterlab/apputils';
import { ITranslator, type TranslationBundle } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import { bundle } from '../common/words';
import { isIsolated } from '../environments/words';
import type { SessionPanels } from '../panels/panels';
import { role } from '../people/role';
import { share } from '../people/sharing';
import { deleteWarning, stopWarning } from '../tasks/warnings';
import { CommandIDs, IAgentsClient, ISessionPanels } from '../tokens';
import { type Action, addActions } from './actions';
import { confirmEnding } from './confirm';

export function hasRuntime({ state }: Session): boolean {
  return state !== 'stopped' && state !== 'failed';
}

function actions(
  client: AgentsClient,
  panels: SessionPanels,
  trans: TranslationBundle
): Record<string, Action> {
  const { api } = client;
  return {
    [CommandIDs.rename]: {
      label: trans.__('Rename Session…'),
      caption: trans.__('Give the session another title'),
      failure: trans.__('Could not rename the session'),
      run: async ({ id, title }) => {
        const { value } = await InputDialog.getText({
          title: trans.__('Rename Session'),
          label: trans.__('Title'),
          text: title,
          okLabel: trans.__('Rename')
        });
        if (value?.trim()) {
          await api.patch('/sessions/{session}', { session: id, body: { title: value.trim() } });
        }
      }
    },
    [CommandIDs.share]: {
      label: trans.__('Share Session…'),
      caption: trans.__('Copy a link that opens the session, and choose who has access'),
      failure: trans.__('Could not share the session'),
      looks: true,
      run: session => share(api, session, trans)
    },
    [CommandIDs.fork]: {
      label: trans.__('Fork Session'),
      caption: trans.__('Start a new session whose agent knows this conversation'),
      failure: trans.__('Could not fork the session'),
      run: async ({ id }) => panels.open(client.remember(await api.act(id, 'fork')).id)
    },
    [CommandIDs.interrupt]: {
      label: trans.__('Interrupt Turn'),
      caption: trans.__('End the running turn, or the launch that it waits for'),
      failure: trans.__('Could not interrupt the turn'),
      enabled: session => session.running !== null || session.state === 'starting',
      run: ({ id }) => api.act(id, 'interrupt')
    },
    [CommandIDs.stop]: {
      label: trans.__('Stop Agent'),
      caption: trans.__('End the agent and its processes. The next prompt starts it again.'),
      failure: trans.__('Could not stop the agent'),
      enabled: hasRuntime,
      run: async ({ id, title }) => {
        const question = {
          title: trans.__('Stop “%1”?', title),
          accept: trans.__('Stop'),
          warning: stopWarning(client, id, trans)
        };
        return (await confirmEnding(api, id, question, trans)) && api.act(id, 'stop');
      }
    },
    [CommandIDs.restart]: {
      label: trans.__('Restart Agent'),
      caption: trans.__('Read the definition again, connect its MCP servers, and resume'),
      failure: trans.__('Could not restart the agent'),
      run: async ({ id, title }) => {
        const question = { title: trans.__('Restart “%1”?', title), accept: trans.__('Restart') };
        return (await confirmEnding(api, id, question, trans)) && api.act(id, 'restart');
      }
    },
    [CommandIDs.rebuild]: {
      label: trans.__('Rebuild Environment…'),
      caption: trans.__('Make the sandbox or container afresh, keeping files and the conversation'),
      failure: trans.__('Could not rebuild the environment'),
      enabled: isIsolated,
      run: async ({ id, title }) => {
        const question = {
          title: trans.__('Rebuild “%1”?', title),
          accept: trans.__('Rebuild'),
          warning: trans.__(
            'What the agent installed in its home folder is removed, and a container’s image is built or pulled again. Files and the conversation stay.'
          )
        };
        return (await confirmEnding(api, id, question, trans)) && api.act(id, 'rebuild');
      }
    },
    [CommandIDs.reset]: {
      label: trans.__('Reset Agent’s Context…'),
      caption: trans.__('Restart the agent with no memory of this conversation'),
      failure: trans.__('Could not reset the context'),
      run: async ({ id, title }) => {
        const question = {
          title: trans.__('Reset “%1”?', title),
          accept: trans.__('Reset'),
          warning: trans.__('The agent forgets this conversation. The transcript and files stay.')
        };
        return (await confirmEnding(api, id, question, trans)) && api.act(id, 'reset');
      }
    },
    [CommandIDs.delete]: {
      label: trans.__('Delete Session…'),
      caption: trans.__('Stop the agent and erase the transcript'),
      failure: trans.__('Could not delete the session'),
      enabled: ({ owner }) =>
        role.get() === 'admin' || owner.username === client.status.get()?.user.username,
      run: async ({ id, title }) => {
        const question = {
          title: trans.__('Delete “%1”?', title),
          accept: trans.__('Delete'),
          warning: deleteWarning(client, id, trans)
        };
        return (
          (await confirmEnding(api, id, question, trans)) &&
          api.delete('/sessions/{session}', { session: id })
        );
      }
    }
  };
}

export const commandsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:commands',
  description: 'Adds the commands that rename, fork, stop, restart, reset and delete a session.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ICommandPalette, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    palette: ICommandPalette | null,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    addActions(actions(client, panels, trans), { app, client, panels, palette, trans });
  }
};

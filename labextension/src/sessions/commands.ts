/** The commands that act on one session. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import type { AgentsClient } from '../client/client';
import { role } from '../client/role';
import { hasRuntime } from '../client/sessions';
import type { Session } from '../client/types';
import { askForText } from '../common/askForText';
import { CommandIDs } from '../common/commands';
import { download } from '../common/download';
import { isIsolated } from '../common/environments';
import { addActions, type SessionAction } from '../panels/actions';
import { confirmEnding, type Question } from '../panels/confirmEnding';
import { showGuard } from '../panels/guard';
import type { SessionPanels } from '../panels/panels';
import { share } from '../people/sharing';
import { deleteWarning, stopWarning } from '../tasks/warnings';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';

function actions(client: AgentsClient, panels: SessionPanels): Record<string, SessionAction> {
  const { api } = client;
  const archive = async ({ id, title, archived }: Session) => {
    const question = { title: trans.__('Archive “%1”?', title), accept: trans.__('Archive') };
    if (archived || (await confirmEnding(api, id, question))) {
      await api.post('/sessions/{session}/archive', {
        session: id,
        body: { archived: !archived }
      });
      if (!archived) {
        panels.find(id)?.close();
      }
    }
  };
  const endRuntime =
    (
      action: 'stop' | 'restart' | 'rebuild' | 'reset' | 'review-trust',
      question: (session: Session) => Question
    ) =>
    async (session: Session) =>
      (await confirmEnding(api, session.id, question(session))) && api.act(session.id, action);
  const exporting = (format: 'markdown' | 'json' | 'hand-in', extension: string) => ({
    failure: trans.__('Could not export the session'),
    forViewers: true,
    run: async ({ id: session, title }: Session) => {
      const exported = await (format === 'hand-in'
        ? api.read('/sessions/{session}/hand-in', { session })
        : api.read('/sessions/{session}/export', { session, format }));
      download(await exported.blob(), `${title}.${extension}`);
    }
  });
  return {
    [CommandIDs.rename]: {
      label: trans.__('Rename Session…'),
      caption: trans.__('Give the session another title'),
      failure: trans.__('Could not rename the session'),
      run: ({ id: session, title: text }) =>
        askForText({
          title: trans.__('Rename Session'),
          label: trans.__('Title'),
          text,
          accept: trans.__('Rename'),
          submit: title => api.patch('/sessions/{session}', { session, body: { title } })
        })
    },
    [CommandIDs.share]: {
      label: trans.__('Share Session…'),
      caption: trans.__('Copy a link that opens the session, and choose who has access'),
      failure: trans.__('Could not share the session'),
      forViewers: true,
      run: session => share(api, session)
    },
    [CommandIDs.fork]: {
      label: trans.__('Fork Session'),
      caption: trans.__('Start a new session whose agent knows this conversation'),
      failure: trans.__('Could not fork the session'),
      run: async ({ id: session }) => {
        const fork = await api.post('/sessions/{session}/fork', { session, body: {} });
        return panels.open(client.remember(fork).id);
      }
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
      run: endRuntime('stop', ({ id, title }) => ({
        title: trans.__('Stop “%1”?', title),
        accept: trans.__('Stop'),
        warning: stopWarning(client, id)
      }))
    },
    [CommandIDs.restart]: {
      label: trans.__('Restart Agent'),
      caption: trans.__('Read the definition again, connect its MCP servers, and resume'),
      failure: trans.__('Could not restart the agent'),
      run: endRuntime('restart', ({ title }) => ({
        title: trans.__('Restart “%1”?', title),
        accept: trans.__('Restart')
      }))
    },
    [CommandIDs.guard]: {
      label: trans.__('Guard…'),
      caption: trans.__('See whether the guard is on, and restart the agent with or without it'),
      failure: trans.__('Could not restart the agent'),
      forViewers: true,
      run: session => showGuard(api, session)
    },
    [CommandIDs.environment]: {
      label: trans.__('Change Environment…'),
      caption: trans.__('Restart the agent with another conda or virtual environment'),
      failure: trans.__('Could not change the environment'),
      enabled: ({ runs_in }) => !runs_in.endsWith('container'),
      run: async session => (await import('../environments/change')).changeEnvironment(api, session)
    },
    [CommandIDs.rebuild]: {
      label: trans.__('Rebuild Environment…'),
      caption: trans.__('Make the sandbox or container afresh, keeping files and the conversation'),
      failure: trans.__('Could not rebuild the environment'),
      enabled: isIsolated,
      run: endRuntime('rebuild', ({ title }) => ({
        title: trans.__('Rebuild “%1”?', title),
        accept: trans.__('Rebuild'),
        warning: trans.__(
          'What the agent installed in its home folder is removed, and a container’s image is built or pulled again. Files and the conversation stay.'
        )
      }))
    },
    [CommandIDs.reviewTrust]: {
      label: trans.__('Review Folder Trust'),
      caption: trans.__('Restart the agent, and decide again whether the folder’s own hooks run'),
      failure: trans.__('Could not review the folder’s trust'),
      run: endRuntime('review-trust', ({ title }) => ({
        title: trans.__('Restart “%1”?', title),
        accept: trans.__('Restart')
      }))
    },
    [CommandIDs.reset]: {
      label: trans.__('Reset Agent’s Context…'),
      caption: trans.__('Restart the agent with no memory of this conversation'),
      failure: trans.__('Could not reset the context'),
      run: endRuntime('reset', ({ title }) => ({
        title: trans.__('Reset “%1”?', title),
        accept: trans.__('Reset'),
        warning: trans.__('The agent forgets this conversation. The transcript and files stay.')
      }))
    },
    [CommandIDs.archive]: {
      label: trans.__('Archive Session'),
      caption: trans.__('Stop the agent and put the session away. Its transcript stays.'),
      failure: trans.__('Could not archive the session'),
      toggled: session => session.archived ?? false,
      run: archive
    },
    [CommandIDs.exportMarkdown]: {
      label: trans.__('Export Session as Markdown'),
      caption: trans.__('Download the conversation, with its tool calls and changed files'),
      ...exporting('markdown', 'md')
    },
    [CommandIDs.exportJson]: {
      label: trans.__('Export Session as JSON'),
      caption: trans.__('Download every event of the transcript'),
      ...exporting('json', 'json')
    },
    [CommandIDs.exportHandIn]: {
      label: trans.__('Export Session to Hand In'),
      caption: trans.__('Download one page with the conversation, and whose each change was'),
      ...exporting('hand-in', 'html')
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
          warning: deleteWarning(client, id)
        };
        return (
          (await confirmEnding(api, id, question)) &&
          api.delete('/sessions/{session}', { session: id })
        );
      }
    }
  };
}

export const commandsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:commands',
  description: 'Adds the commands that act on a session.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels],
  optional: [ICommandPalette],
  activate: (app, client: AgentsClient, panels: SessionPanels, palette: ICommandPalette | null) => {
    addActions(actions(client, panels), { app, client, panels, palette });
  }
};

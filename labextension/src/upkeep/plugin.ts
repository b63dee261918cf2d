/** The commands that archive, export and search sessions. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { ITranslator } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import { download } from '../common/download';
import { bundle } from '../common/words';
import type { SessionPanels } from '../panels/panels';
import { type Action, addActions } from '../sessions/actions';
import { confirmEnding } from '../sessions/confirm';
import { CommandIDs, IAgentsClient, ISessionPanels } from '../tokens';

export const upkeepPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:upkeep',
  description: 'Adds the commands that archive, export and search sessions.',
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
    const { api } = client;

    const archive = async ({ id, title, archived }: Session) => {
      const question = { title: trans.__('Archive “%1”?', title), accept: trans.__('Archive') };
      if (archived || (await confirmEnding(api, id, question, trans))) {
        await api.post('/sessions/{session}/archive', {
          session: id,
          body: { archived: !archived }
        });
        if (!archived) {
          panels.find(id)?.close();
        }
      }
    };
    const exporting = (format: 'markdown' | 'json' | 'hand-in', extension: string) => ({
      failure: trans.__('Could not export the session'),
      looks: true,
      run: async ({ id: session, title }: Session) => {
        const exported = await (format === 'hand-in'
          ? api.read('/sessions/{session}/hand-in', { session })
          : api.read('/sessions/{session}/export', { session, format }));
        download(await exported.blob(), `${title}.${extension}`);
      }
    });
    const actions: Record<string, Action> = {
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
      }
    };
    addActions(actions, { app, client, panels, palette, trans });

    app.commands.addCommand(CommandIDs.search, {
      label: trans.__('Search Agent Sessions'),
      describedBy: { args: { type: 'object', properties: {} } },
      execute: async () => {
        await app.commands.execute(CommandIDs.showSidebar);
        requestAnimationFrame(() =>
          document.querySelector<HTMLElement>('.jp-Agents-search input')?.focus()
        );
      }
    });
    palette?.addItem({ command: CommandIDs.search, category: trans.__('Agents') });
  }
};

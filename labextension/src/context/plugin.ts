/** Follows the person's current cell, selection or file, and adds the commands that ask about it. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { INotebookTracker, NotebookPanel } from '@jupyterlab/notebook';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import type { Reference } from '../client/types';
import { CommandIDs, takes } from '../common/commands';
import { agentIcon } from '../common/icons';
import { attempt } from '../common/report';
import { Pointers } from '../documents/pointers';
import { toCell } from '../documents/references';
import { reserveFocus } from '../keyboard/reserve';
import type { SessionPanel, SessionPanels } from '../panels/panels';
import { IAgentsClient, IPointers, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { offerFixes } from './fix';

export const pointersPlugin: JupyterFrontEndPlugin<Pointers> = {
  id: 'jupyter-agents:pointers',
  description: 'Follows which document, cell or selection the person is in.',
  provides: IPointers,
  activate: app => new Pointers(app.shell, app.serviceManager.contents)
};

export const askPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:ask',
  description: 'Asks an agent about a cell, a selection, a file or an error.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, IPointers],
  optional: [INotebookTracker, IDefaultFileBrowser, ICommandPalette],
  activate: (
    { commands },
    client: AgentsClient,
    panels: SessionPanels,
    pointers: Pointers,
    notebooks: INotebookTracker | null,
    browser: IDefaultFileBrowser | null,
    palette: ICommandPalette | null
  ) => {
    const isChat = (panel: SessionPanel | null): panel is SessionPanel =>
      panel !== null && client.sessions.get().get(panel.session)?.driver !== 'terminal';
    const openChat = () => {
      const { tracker } = panels;
      return (isChat(tracker.currentWidget) ? tracker.currentWidget : tracker.find(isChat))
        ?.session;
    };

    /** The chat that the person last used, or else a new one, brought forward. */
    const chat = async (): Promise<string | undefined> => {
      const mayFocus = reserveFocus();
      if (openChat() === undefined) {
        const usual = client.definitions.get().find(d => d.default && d.driver !== 'terminal');
        await commands.execute(CommandIDs.create, { agent: usual?.name });
      }
      const id = openChat();
      return id && (await panels.open(id, mayFocus)).session;
    };

    const ask = async (references: Reference[]): Promise<void> => {
      const id = await chat();
      if (id) {
        pointers.add(id, references);
      }
    };
    const fix = (cell: Reference): Promise<boolean> => {
      const text = trans.__('Fix this error.');
      const send = async (session?: string) =>
        session &&
        client.api.post('/sessions/{session}/prompts', {
          session,
          body: { text, context: [cell] }
        });
      return attempt(trans.__('Could not send the prompt'), chat().then(send));
    };

    const here = (): Reference[] => {
      const [document, current] = [pointers.document.get(), pointers.current()];
      if (document instanceof NotebookPanel && document.content.selectedCells.length > 1) {
        const { selectedCells, widgets } = document.content;
        return selectedCells.map(cell => toCell(document, widgets.indexOf(cell)));
      }
      return current ? [current] : [];
    };
    const chosenFiles = (): Reference[] =>
      [...(browser?.selectedItems() ?? [])]
        .filter(({ path }) => pointers.inProject(path))
        .map(({ path, type }) => ({ kind: type === 'directory' ? 'folder' : 'file', path }));
    const offered = () => mayEdit() && client.definitions.get().length > 0;

    commands.addCommand(CommandIDs.ask, {
      label: trans.__('Ask Agent'),
      caption: trans.__('Ask an agent about this'),
      icon: args => (args.isPalette ? undefined : agentIcon),
      isVisible: offered,
      isEnabled: args => (args.files ? chosenFiles().length > 0 : pointers.document.get() !== null),
      describedBy: takes({
        files: ['boolean', trans.__("About the file browser's selection")],
        isPalette: ['boolean', trans.__('Whether the palette runs it')]
      }),
      execute: args => ask(args.files ? chosenFiles() : here())
    });
    commands.addCommand(CommandIDs.fix, {
      label: trans.__('Fix with Agent'),
      icon: args => (args.isPalette ? undefined : agentIcon),
      isVisible: () => offered() && Boolean(pointers.current()?.error),
      describedBy: takes({
        isPalette: ['boolean', trans.__('Whether the palette runs it')]
      }),
      execute: () => {
        const panel = pointers.document.get();
        return panel instanceof NotebookPanel && fix(toCell(panel, panel.content.activeCellIndex));
      }
    });
    for (const command of [CommandIDs.ask, CommandIDs.fix]) {
      palette?.addItem({ command, args: { isPalette: true }, category: trans.__('Agents') });
    }

    const showOffers = () => document.body.toggleAttribute('data-jp-agents-offered', offered());
    showOffers();
    client.definitions.changed.connect(() => {
      showOffers();
      commands.notifyCommandChanged(CommandIDs.ask);
    });
    pointers.document.changed.connect(() => commands.notifyCommandChanged(CommandIDs.ask));
    notebooks?.widgetAdded.connect((_, panel) => {
      if (pointers.inProject(panel.context.path)) {
        offerFixes(panel, trans.__('Fix with Agent'), index => fix(toCell(panel, index)));
      }
    });
  }
};

/** Adds the command that has an agent edit a cell in place. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';
import { ILatexTypesetter } from '@jupyterlab/rendermime';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { editCellIcon } from '../common/icons';
import { attempt } from '../common/report';
import type { ProjectFiles } from '../documents/files';
import type { Pointers } from '../documents/pointers';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, IPointers, IProjectFiles, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { CellBox } from './box';

export const inlinePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:inline',
  description: 'Has an agent edit a cell, and shows its change in that cell.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, IProjectFiles, IPointers, INotebookTracker],
  optional: [IEditorLanguageRegistry, ILatexTypesetter, ICommandPalette],
  activate: (
    { commands },
    client: AgentsClient,
    panels: SessionPanels,
    files: ProjectFiles,
    pointers: Pointers,
    notebooks: INotebookTracker,
    languages: IEditorLanguageRegistry | null,
    typesetter: ILatexTypesetter | null,
    palette: ICommandPalette | null
  ) => {
    const renderers = { files, languages, typesetter };
    const services = { client, commands, panels, pointers, renderers };
    const editable = (): NotebookPanel | null => {
      const panel = notebooks.currentWidget;
      const usable = panel?.context.isReady && !panel.context.model.readOnly;
      return usable && pointers.inProject(panel.context.path) ? panel : null;
    };

    commands.addCommand(CommandIDs.editCell, {
      label: trans.__('Edit with Agent'),
      caption: trans.__('Have an agent edit this cell'),
      icon: args => (args.isPalette ? undefined : editCellIcon),
      isVisible: () => mayEdit() && client.definitions.get().length > 0,
      isEnabled: () => mayEdit() && !!editable()?.content.activeCell,
      describedBy: takes({ isPalette: ['boolean', trans.__('Whether the palette runs it')] }),
      execute: () => {
        const panel = editable();
        const cell = panel?.content.activeCell;
        if (panel && cell) {
          // The box takes the focus before its other code has loaded, so that no key goes astray.
          const box = CellBox.at(panel, cell) ?? new CellBox(panel, cell);
          box.open();
          const loading = import('./view').then(({ equip }) => equip(box, services));
          void attempt(trans.__('Could not open the editor'), loading);
        }
      }
    });
    const category = trans.__('Agents');
    palette?.addItem({ command: CommandIDs.editCell, args: { isPalette: true }, category });
    const refresh = () => commands.notifyCommandChanged(CommandIDs.editCell);
    client.definitions.changed.connect(refresh);
    notebooks.activeCellChanged.connect(refresh);
    notebooks.widgetAdded.connect((_, panel) => void panel.context.ready.then(refresh));
  }
};

/** The command that opens the project's memory. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';

import { CommandIDs, takes } from '../common/commands';
import { memoryIcon } from '../common/icons';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';

export const memoryPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:memory',
  description: 'Shows the notes that agents are given, to read, edit and delete.',
  autoStart: true,
  requires: [IViews],
  optional: [ICommandPalette],
  activate: (app, views: Views, palette: ICommandPalette | null) => {
    const tabs = new Tabs<Record<string, never>>(app, views, {
      command: CommandIDs.memory,
      icon: memoryIcon,
      subject: () => 'memory',
      label: () => trans.__('Project Memory'),
      load: async () => (await import('./MemoryView')).MemoryView
    });
    app.commands.addCommand(CommandIDs.memory, {
      label: trans.__('Show Project Memory'),
      caption: trans.__('Read, edit and delete the notes that agents are given'),
      describedBy: takes(),
      execute: () => tabs.open({})
    });
    tabs.restore();
    palette?.addItem({ command: CommandIDs.memory, category: trans.__('Agents') });
  }
};

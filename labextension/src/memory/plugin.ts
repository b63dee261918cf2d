/** The command that opens the project's memory. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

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
  activate: (app, views: Views) => {
    const tabs = new Tabs<Record<string, never>>(app, views, {
      command: CommandIDs.memory,
      icon: memoryIcon,
      subject: () => 'memory',
      label: () => trans.__('Project Memory'),
      load: async () => (await import('./MemoryView')).MemoryView
    });
    tabs.addCommand(trans.__('Agents'), {
      label: trans.__('Show Project Memory'),
      caption: trans.__('Read, edit and delete the notes that agents are given'),
      describedBy: takes(),
      execute: () => tabs.open({})
    });
  }
};

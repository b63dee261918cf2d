/** The command that opens the editor of definitions. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';

import { mayEdit } from '../client/role';
import { CommandIDs, takes } from '../common/commands';
import { agentIcon } from '../common/icons';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';
import type { DefinitionArgs } from './DefinitionsView';

export const definitionsPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:definitions',
  description: 'Creates, copies, edits and tests agent definitions.',
  autoStart: true,
  requires: [IViews],
  activate: (app, views: Views) => {
    const tabs = new Tabs<DefinitionArgs>(app, views, {
      command: CommandIDs.definitions,
      icon: agentIcon,
      subject: () => 'all',
      label: () => trans.__('Agent Definitions'),
      load: async () => (await import('./DefinitionsView')).DefinitionsView
    });
    tabs.addCommand(trans.__('Agents'), {
      label: trans.__('Agent Definitions'),
      caption: trans.__('Create, copy, edit and test agents'),
      describedBy: takes({
        name: ['string', trans.__('The definition; a new one if missing')],
        copy: ['string', trans.__('The one that a new one starts from')]
      }),
      isEnabled: mayEdit,
      execute: ({ name, copy }: DefinitionArgs) => tabs.open({ name, copy })
    });
  }
};

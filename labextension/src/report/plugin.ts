/** The command that opens the project's report. Its code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { listIcon } from '@jupyterlab/ui-components';

import { CommandIDs, takes } from '../common/commands';
import { trans } from '../translation';
import { IViews } from '../views/plugin';
import { Tabs, type Views } from '../views/tabs';

export const reportPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:report',
  description: 'Reports which agents worked in the project, and what survives of their work.',
  autoStart: true,
  requires: [IViews],
  activate: (app, views: Views) => {
    const tabs = new Tabs<Record<string, never>>(app, views, {
      command: CommandIDs.report,
      icon: listIcon,
      subject: () => 'report',
      label: () => trans.__('Report on AI Use'),
      load: async () => (await import('./ReportView')).ReportView
    });
    tabs.addCommand(trans.__('Agents'), {
      label: trans.__('Report on AI Use'),
      caption: trans.__('See which agents and models wrote what, with a paragraph for a paper'),
      describedBy: takes(),
      execute: () => tabs.open({})
    });
  }
};

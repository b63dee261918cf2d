/** The commands that make and change schedules. The dialog's code loads on first use. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import type { Schedule } from '../client/types';
import { CommandIDs, takes } from '../common/commands';
import { agrees } from '../common/dialog';
import { attempt } from '../common/report';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';
import { followSchedules, listing } from './listing';

export const schedulesPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:schedules',
  description: 'Schedules prompts, and runs, pauses, edits and deletes schedules.',
  autoStart: true,
  requires: [IAgentsClient],
  activate: ({ commands }, client: AgentsClient) => {
    const { api } = client;
    followSchedules(client);
    const show = async (id: string, text: string, schedule: Schedule | null) => {
      const { showScheduleDialog } = await import('./dialog');
      return showScheduleDialog({ client, session: await client.session(id), text, schedule });
    };

    commands.addCommand(CommandIDs.schedule, {
      label: trans.__('Schedule a Prompt…'),
      describedBy: takes(
        { id: ['string', trans.__('The session')], text: ['string', trans.__('The prompt')] },
        ['id']
      ),
      isEnabled: mayEdit,
      execute: ({ id, text }) =>
        show(id as string, typeof text === 'string' ? text : '', null).catch((error: unknown) => {
          Notification.error(String(error), { autoClose: 8000 });
          return false;
        })
    });

    const find = ({ id }: ReadonlyPartialJSONObject) =>
      listing.get().schedules.find(each => each.id === id);
    const add = (
      command: string,
      label: (schedule?: Schedule) => string,
      failure: string,
      run: (schedule: Schedule) => Promise<unknown>
    ) =>
      commands.addCommand(command, {
        label: args => label(find(args)),
        describedBy: takes({ id: ['string', trans.__('The schedule')] }, ['id']),
        isEnabled: args => mayEdit() && find(args) !== undefined,
        execute: args => {
          const schedule = find(args);
          return schedule && attempt(failure, run(schedule));
        }
      });

    add(
      CommandIDs.runSchedule,
      () => trans.__('Run Now'),
      trans.__('Could not run the schedule'),
      ({ id }) => api.post('/schedules/{schedule}/run', { schedule: id })
    );
    add(
      CommandIDs.pauseSchedule,
      schedule => (schedule?.paused ? trans.__('Resume') : trans.__('Pause')),
      trans.__('Could not change the schedule'),
      ({ id, paused }) =>
        api.patch('/schedules/{schedule}', { schedule: id, body: { paused: !paused } })
    );
    add(
      CommandIDs.editSchedule,
      () => trans.__('Edit…'),
      trans.__('Could not edit the schedule'),
      schedule => show(schedule.session, schedule.text, schedule)
    );
    add(
      CommandIDs.deleteSchedule,
      () => trans.__('Delete…'),
      trans.__('Could not delete the schedule'),
      async ({ id, text }) => {
        const body = trans.__('“%1” will not run again. Its past turns stay.', text.slice(0, 200));
        if (await agrees(trans.__('Delete this schedule?'), body, trans.__('Delete'))) {
          await api.delete('/schedules/{schedule}', { schedule: id });
        }
      }
    );
  }
};

/** The sidebar's list of schedules, each with its next time and its last result. */
import { ellipsesIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { Schedule } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Disclosure, Icon, IconButton, Spinner } from '../common/controls';
import { useValue } from '../common/hooks';
import { scheduleIcon, warningIcon } from '../common/icons';
import { filesLabel, whenLabel } from '../common/measures';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { openMenu } from '../panels/menu';
import { trans } from '../translation';
import { listing } from './listing';

const MENU = [
  [CommandIDs.runSchedule, CommandIDs.pauseSchedule, CommandIDs.editSchedule],
  [CommandIDs.deleteSchedule]
];

export function Schedules(props: Services) {
  const { schedules } = useValue(listing);
  const [open, setOpen] = useState(true);
  return (
    schedules.length > 0 && (
      <div className="jp-Agents-schedules">
        <Disclosure open={open} onToggle={setOpen}>
          {trans.__('Scheduled (%1)', schedules.length)}
        </Disclosure>
        {open && (
          <ul aria-label={trans.__('Schedules')}>
            {schedules.map(schedule => (
              <Item key={schedule.id} schedule={schedule} {...props} />
            ))}
          </ul>
        )}
      </div>
    )
  );
}

function lastResult({ last }: Schedule, waiting: boolean): string {
  if (!last) {
    return trans.__('Not run yet');
  }
  const state = {
    queued: trans.__('Queued'),
    running: waiting ? trans.__('Needs an answer') : trans.__('Running'),
    completed: trans.__('Done'),
    failed: trans.__('Failed'),
    interrupted: trans.__('Cut short'),
    cancelled: trans.__('Withdrawn')
  }[last.state];
  return [
    state,
    whenLabel(last.time),
    last.late && trans.__('late'),
    last.changes > 0 && trans.__('changed %1', filesLabel(last.changes)),
    last.skipped > 0 && trans._n('%1 run left out', '%1 runs left out', last.skipped)
  ]
    .filter(Boolean)
    .join(' · ');
}

function Item({ schedule, client, commands }: Services & { schedule: Schedule }) {
  const { id, session, text, last, next, reason, words } = schedule;
  const waiting = useValue(client.sessions).get(session)?.state === 'waiting';
  const title = text.slice(0, 200);
  const trouble = last?.error ?? (schedule.paused_by !== 'person' && reason);
  const open = () =>
    attempt(
      trans.__('Could not open the session'),
      commands.execute(CommandIDs.open, { id: session, warm: false })
    );
  return (
    <li
      className="jp-Agents-session jp-Agents-schedule"
      onContextMenu={event => {
        event.preventDefault();
        event.stopPropagation();
        openMenu(commands, MENU, id, event.clientX, event.clientY);
      }}
    >
      <button
        type="button"
        title={[title, words, last?.error].filter(Boolean).join('\n')}
        onClick={() => void open()}
      >
        {last?.state === 'running' && !waiting ? (
          <Spinner />
        ) : (
          <Icon icon={trouble ? warningIcon : scheduleIcon} />
        )}
        <span className="jp-Agents-line">{title}</span>
        <small>{reason ?? (next ? trans.__('Next: %1', whenLabel(next)) : words)}</small>
        <small>{lastResult(schedule, waiting)}</small>
        {last?.error && <small className="jp-Agents-line">{last.error}</small>}
      </button>
      <IconButton
        needs="editor"
        icon={ellipsesIcon}
        label={trans.__('Actions for the schedule %1', title)}
        aria-haspopup="menu"
        onClick={event => {
          const { left, bottom } = event.currentTarget.getBoundingClientRect();
          openMenu(commands, MENU, id, left, bottom);
        }}
      />
    </li>
  );
}

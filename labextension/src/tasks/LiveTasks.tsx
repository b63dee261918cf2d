/** The cards of a session's running and waiting tasks, pinned above the prompt box. */
import React, { useState } from 'react';

import type { Row } from '../client/rows';
import { openTasks, type TaskSession } from '../client/sessions';
import { CommandIDs } from '../common/commands';
import { Button, StateMark } from '../common/controls';
import { useNow, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { cancelTask } from './actions';
import { useTaskRows } from './hooks';

const LAST_WORDS = 300;

export function LiveTasks() {
  const { id, client } = useChat();
  const tasks = openTasks(useValue(client.sessions), id);
  return (
    tasks.length > 0 && (
      <ul className="jp-Agents-liveTasks" aria-label={trans.__('Background tasks')}>
        {tasks.map(session => (
          <LiveTask key={session.id} session={session} />
        ))}
      </ul>
    )
  );
}

/** A task's title, which opens its session. */
export function TaskLink({ task, title }: { task: string; title: string }) {
  const { commands } = useChat();
  const open = () => commands.execute(CommandIDs.open, { id: task });
  return (
    <button
      type="button"
      className="jp-Agents-taskLink jp-Agents-line"
      title={trans.__('Open the session of “%1”', title)}
      onClick={() => void attempt(trans.__('Could not open the session'), open())}
    >
      {title}
    </button>
  );
}

function LiveTask({ session }: { session: TaskSession }) {
  const chat = useChat();
  const { client, focusPrompt } = chat;
  const { id, title, state, task } = session;
  const running = task.state === 'running';
  const rows = useTaskRows(client, id, running);
  const [cancelling, setCancelling] = useState(false);
  const seconds = Math.max(Math.floor((useNow(1000) - Date.parse(task.since)) / 1000), 0);

  const cancel = async () => {
    setCancelling(true);
    focusPrompt();
    await cancelTask(chat, id);
    setCancelling(false);
  };
  const doing = (): string => {
    if (cancelling) {
      return trans.__('Cancelling…');
    } else if (!running) {
      return trans.__('Waits for the running task');
    } else if (state === 'waiting') {
      return trans.__('Needs an answer');
    } else if (state === 'starting') {
      return trans.__('Starting…');
    }
    return latest(rows, session.running) ?? trans.__('Working…');
  };
  return (
    <li>
      <StateMark state={!running ? 'stopped' : state === 'waiting' ? state : 'working'} />
      <TaskLink task={id} title={title} />
      {running && <small role="timer">{clock(seconds)}</small>}
      <Button
        needs="editor"
        aria-label={trans.__('Cancel “%1”', title)}
        title={trans.__('End this task and its processes (/cancel)')}
        disabled={cancelling}
        onClick={() => void cancel()}
      >
        {trans.__('Cancel')}
      </Button>
      <small className="jp-Agents-line">{`${session.agent_title} · ${doing()}`}</small>
    </li>
  );
}

/** The task's last tool call, or the last line that its agent said. */
function latest(rows: readonly Row[], turn: string | null): string | undefined {
  const row = rows.findLast(each => each.type === 'tool' || each.type === 'text');
  if (row?.turn !== turn) {
    return undefined;
  }
  return row.type === 'text'
    ? row.text.slice(-LAST_WORDS).trim().split('\n').at(-1)
    : row.type === 'tool'
      ? row.event.title
      : undefined;
}

export function clock(seconds: number): string {
  const two = (number: number) => String(number).padStart(2, '0');
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}

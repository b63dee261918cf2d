/** A task in its parent's transcript: a line where it began, and its result where it ended. */
import React, { useMemo, useRef, useState } from 'react';

import { isOpen } from '../client/sessions';
import type { EventOf } from '../client/types';
import { Button, Callout, Icon } from '../common/controls';
import { useSeen, useSession } from '../common/hooks';
import { taskIcon } from '../common/icons';
import { useSurroundings } from '../markdown/context';
import { Markdown } from '../markdown/Markdown';
import { useChat } from '../panels/context';
import { ChangesCard } from '../review/ChangesCard';
import { trans } from '../translation';
import { resumeTask } from './actions';
import { useTaskRows } from './hooks';
import { TaskLink } from './LiveTasks';

export function TaskRow({ event }: { event: EventOf<'task'> }) {
  const { client } = useChat();
  const session = useSession(client, event.task);
  const words = {
    waiting: trans.__('Queued for %1', event.agent_title),
    running: trans.__('Given to %1', event.agent_title),
    completed: trans.__('Done by %1', event.agent_title),
    failed: trans.__('Failed'),
    cancelled: trans.__('Cancelled'),
    interrupted: trans.__('Cut short')
  }[event.state];
  const heading = (
    <header className="jp-Agents-taskLine" data-state={event.state}>
      <Icon icon={taskIcon} />
      {session ? (
        <TaskLink task={event.task} title={session.title} />
      ) : (
        <span className="jp-Agents-line" title={trans.__('Its session was deleted.')}>
          {event.title}
        </span>
      )}
      <small className="jp-Agents-line">{words}</small>
    </header>
  );
  return isOpen(event) ? heading : <Result event={event}>{heading}</Result>;
}

function Result({ event, children }: { event: EventOf<'task'>; children: React.ReactNode }) {
  const chat = useChat();
  const { client, commands } = chat;
  const { files } = useSurroundings();
  const card = useRef<HTMLElement>(null);
  const task = useSession(client, event.task)?.task;
  const changed = useMemo(() => event.changed ?? [], [event]);
  const wanted = useSeen(card) && !!task && changed.length > 0;
  const rows = useTaskRows(client, event.task, wanted, changed);
  const [resuming, setResuming] = useState(false);

  // An ending is stamped just after the task's own state, so a later state makes it an old one.
  const resumable =
    event.state !== 'completed' && task?.state === event.state && task.since <= event.time;
  const resume = async () => {
    setResuming(true);
    await resumeTask(chat, event.task);
    setResuming(false);
    chat.focusPrompt();
  };
  return (
    <section
      ref={card}
      className="jp-Agents-taskResult"
      aria-label={trans.__('Result of “%1”', event.title)}
    >
      {children}
      {event.result && <Markdown text={event.result} growing={false} />}
      {event.error && (
        <Callout level={event.state === 'failed' ? 'error' : 'info'} text={event.error}>
          {resumable && (
            <Button needs="editor" disabled={resuming} onClick={() => void resume()}>
              {trans.__('Resume')}
            </Button>
          )}
        </Callout>
      )}
      {task &&
        rows.map(
          row =>
            row.type === 'changes' &&
            changed.includes(row.turn ?? '') && (
              <ChangesCard
                key={row.key}
                session={event.task}
                {...{ row, client, commands, files }}
              />
            )
        )}
    </section>
  );
}

/** The commands and cells that a session or its tasks left running, above the prompt box. */
import React, { type RefObject, useEffect, useRef, useState } from 'react';

import type { Session } from '../client/types';
import { Button, StateMark } from '../common/controls';
import { useNow, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { clock } from '../tasks/LiveTasks';
import { trans } from '../translation';
import { Output } from './Output';

const POLL_EVERY_MS = 1000;

export function LiveJobs() {
  const { id, client } = useChat();
  const jobs = useValue(client.sessions).get(id)?.jobs ?? [];
  return (
    jobs.length > 0 && (
      <ul className="jp-Agents-liveTasks jp-Agents-liveJobs" aria-label={trans.__('Running jobs')}>
        {jobs.map(job => (
          <LiveJob key={job.call} job={job} />
        ))}
      </ul>
    )
  );
}

function LiveJob({ job: { session, call, title, since } }: { job: Session['jobs'][number] }) {
  const { id, client, focusPrompt } = useChat();
  const [open, setOpen] = useState(false);
  const [stopping, setStopping] = useState(false);
  const task = useValue(client.sessions).get(session)?.title;
  const card = useRef<HTMLLIElement>(null);
  const output = useOutput(session, call, card);
  const seconds = Math.max(Math.floor((useNow(1000) - Date.parse(since)) / 1000), 0);

  const stop = async () => {
    setStopping(true);
    focusPrompt();
    await attempt(
      trans.__('Could not stop the job'),
      client.api.post('/sessions/{session}/jobs/stop', { session, body: { call } })
    );
    setStopping(false);
  };
  const doing = stopping ? trans.__('Stopping…') : lastLine(output) || trans.__('Running');
  return (
    <li ref={card}>
      <StateMark state="working" />
      <button
        type="button"
        className="jp-Agents-taskLink jp-Agents-line"
        title={title}
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      >
        {title}
      </button>
      <small role="timer">{clock(seconds)}</small>
      <Button
        needs="editor"
        aria-label={trans.__('Stop “%1”', title)}
        title={trans.__('End this job only. The agent is told.')}
        disabled={stopping}
        onClick={() => void stop()}
      >
        {trans.__('Stop')}
      </Button>
      <small className="jp-Agents-line jp-Agents-jobDoing">
        {session === id ? doing : trans.__('Task “%1” · %2', task, doing)}
      </small>
      {open && (
        <div className="jp-Agents-jobOutput">
          {output ? (
            <Output text={output} live label={trans.__('Output')} />
          ) : (
            <small>{trans.__('No output yet')}</small>
          )}
        </div>
      )}
    </li>
  );
}

/** The transcript keeps only the start of a long output, so the card asks while it is in view. */
function useOutput(session: string, call: string, card: RefObject<HTMLElement>): string {
  const { api } = useChat().client;
  const [output, setOutput] = useState('');
  useEffect(() => {
    let [wanted, timer] = [true, 0];
    const poll = async () => {
      if (card.current?.checkVisibility() && !document.hidden) {
        await api.get('/sessions/{session}/jobs/output', { session, call }).then(
          answer => wanted && setOutput(answer.output),
          () => undefined // The job has just ended, or the panel says that we are offline.
        );
      }
      timer = wanted ? window.setTimeout(() => void poll(), POLL_EVERY_MS) : 0;
    };
    void poll();
    return () => {
      wanted = false;
      window.clearTimeout(timer);
    };
  }, [api, session, call, card]);
  return output;
}

/** As a terminal would leave it, without its colours. */
function lastLine(output: string): string {
  // eslint-disable-next-line no-control-regex
  const plain = output.slice(-1000).replace(/\x1b\[[0-9;?]*[A-Za-z]/g, '');
  return plain.split(/[\r\n]/).findLast(line => line.trim()) ?? '';
}

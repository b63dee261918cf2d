/** A launch as it happens: each step with its time and log, and the usual cause of a stall. */
import { checkIcon, closeIcon, errorIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useEffect, useLayoutEffect, useRef, useState } from 'react';

import type { AgentsClient } from '../client/client';
import type { LaunchStep, Session } from '../client/types';
import { Button, Callout, Disclosure, Icon, Spinner } from '../common/controls';
import { useNow } from '../common/hooks';
import { durationLabel } from '../common/measures';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { useLoaded } from '../views/loading';

export interface LaunchProps {
  session: Session;
  client: AgentsClient;
}

const MARKS = { completed: checkIcon, failed: errorIcon, cancelled: closeIcon };

/** What a session's panel shows of its launch: all while it runs, and afterwards a failure. */
export function Launching(props: LaunchProps) {
  const { session, client } = props;
  const last = session.launch.at(-1);
  if (session.state === 'failed' && last?.status === 'failed') {
    // A refusal at the first step, as by the site's policy, has nothing to add to its error.
    return (
      (session.launch.length > 1 || !!last.log) && (
        <section className="jp-Agents-launch">
          <LaunchSteps {...props} />
        </section>
      )
    );
  }
  const cancel = () =>
    attempt(trans.__('Could not cancel the launch'), client.api.act(session.id, 'stop'));
  return (
    session.state === 'starting' && (
      <section className="jp-Agents-launch" data-live>
        <header>
          <h3 className="jp-Agents-line">{trans.__('Starting %1…', session.agent_title)}</h3>
          <Button needs="editor" onClick={() => void cancel()}>
            {trans.__('Cancel')}
          </Button>
        </header>
        {last?.status === 'running' && <LaunchSteps {...props} />}
      </section>
    )
  );
}

export function LaunchSteps(props: LaunchProps) {
  return (
    <ol className="jp-Agents-steps" aria-label={trans.__('Launch steps')}>
      {props.session.launch.map(step => (
        <Step key={step.name} step={step} {...props} />
      ))}
    </ol>
  );
}

function Step({ step, ...props }: LaunchProps & { step: LaunchStep }) {
  const [open, setOpen] = useState(false);
  const words = {
    running: trans.__('Running'),
    completed: trans.__('Done'),
    failed: trans.__('Failed'),
    cancelled: trans.__('Cancelled')
  };
  const line = (
    <>
      <span role="img" aria-label={words[step.status]}>
        {step.status === 'running' ? <Spinner /> : <Icon icon={MARKS[step.status]} />}
      </span>
      <span>{step.title}</span>
      <small className="jp-Agents-line">{open ? '' : step.log}</small>
      {step.seconds === null || step.status === 'running' ? (
        <Elapsed since={step.started} />
      ) : (
        <small>{durationLabel(step.seconds)}</small>
      )}
    </>
  );
  return (
    <li data-status={step.status}>
      {step.log ? (
        <Disclosure open={open} onToggle={setOpen}>
          {line}
        </Disclosure>
      ) : (
        <div className="jp-Agents-stepLine">{line}</div>
      )}
      {open && step.log && <Log step={step} {...props} />}
      {step.stall && step.status === 'running' && (
        <div role="status">
          <Callout level="warning" text={trans.__('This is taking long. %1', step.stall)} />
        </div>
      )}
    </li>
  );
}

function Elapsed({ since }: { since: string }) {
  const seconds = Math.floor((useNow(1000) - Date.parse(since)) / 1000);
  return <small>{seconds >= 1 && durationLabel(seconds)}</small>;
}

/** A step's log, which follows its end unless the reader has scrolled up. */
function Log({ step, session, client }: LaunchProps & { step: LaunchStep }) {
  const load = useCallback(
    () => client.api.get('/sessions/{session}/launch', { session: session.id }),
    [client, session.id]
  );
  const { value, error, reload } = useLoaded(load, step.status);
  useEffect(() => {
    const timer = step.status === 'running' ? window.setInterval(reload, 700) : undefined;
    return () => window.clearInterval(timer);
  }, [step.status, reload]);
  const text = error ?? value?.steps.find(({ name }) => name === step.name)?.log ?? step.log;
  const node = useRef<HTMLPreElement>(null);
  const following = useRef(true);
  useLayoutEffect(() => {
    if (following.current) {
      node.current?.scrollTo(0, node.current.scrollHeight);
    }
  }, [text]);
  return (
    <pre
      ref={node}
      role="group"
      tabIndex={0}
      aria-label={trans.__('Log of %1', step.title)}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        following.current = scrollHeight - scrollTop - clientHeight < 4;
      }}
    >
      {text}
    </pre>
  );
}

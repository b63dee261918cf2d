/** Draws one row of the transcript, whatever its type. */
import { checkIcon, circleEmptyIcon, circleIcon, closeIcon } from '@jupyterlab/ui-components';
import React, { memo, type ReactNode, useState } from 'react';

import type { Row, RowOf } from '../client/rows';
import type { EventOf } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Disclosure, Icon } from '../common/controls';
import { attempt } from '../common/report';
import { Artifacts } from '../exchange/Artifact';
import { useSurroundings } from '../markdown/context';
import { Markdown } from '../markdown/Markdown';
import { useChat } from '../panels/context';
import { draftsOf } from '../panels/drafts';
import { UnguardOffer } from '../panels/guard';
import { ChangesCard } from '../review/ChangesCard';
import { TaskRow } from '../tasks/TaskRow';
import { trans } from '../translation';
import { answerLabel, isAllowed } from './answers';
import { EarlierUndo } from './EarlierUndo';
import { isMasked } from './masked';
import { RequestDetails } from './PendingRequest';
import { Prompt } from './Prompt';
import { Retrying } from './Retrying';
import { ToolCall } from './ToolCall';

interface Props {
  row: Row;
  /** Whether the row is the session's present state: text that may grow, or a failure to retry. */
  latest: boolean;
  /** Whether the row is a tool call that awaits an approval. */
  waiting: boolean;
  /** Whether a search led to this row. */
  found?: boolean;
}

export const RowView = memo(function RowView(props: Props) {
  const { row, found } = props;
  return (
    <div
      className="jp-Agents-row"
      data-type={row.type}
      data-found={found || undefined}
      data-depth={(row.type === 'tool' && Math.min(row.depth, 2)) || undefined}
    >
      <Content {...props} />
    </div>
  );
});

function Content({ row, latest, waiting }: Props): ReactNode {
  const { id, client, commands } = useChat();
  const { files } = useSurroundings();
  switch (row.type) {
    case 'prompt':
      return <Prompt row={row} />;
    case 'text':
      return <Markdown text={row.text} growing={latest} />;
    case 'reasoning':
      return <Reasoning text={row.text} growing={latest} />;
    case 'tool':
      return <ToolCall row={row} waiting={waiting} />;
    case 'plan':
      return <Plan steps={row.event.steps} />;
    case 'answer':
      return <Answer row={row} />;
    case 'changes':
      return <ChangesCard session={id} {...{ row, client, commands, files }} />;
    case 'earlierUndo':
      return <EarlierUndo row={row} />;
    case 'artifacts':
      return <Artifacts files={row.event.files} services={{ client, commands }} />;
    case 'task':
      return <TaskRow event={row.event} />;
    case 'notice':
      return latest && row.turn && row.event.retry_in != null ? (
        <Retrying key={row.last} event={row.event} />
      ) : row.event.offer === 'environment' ? (
        <Callout level={row.event.level} text={row.event.text}>
          <Button needs="editor" onClick={() => commands.execute(CommandIDs.environment, { id })}>
            {trans.__('Change Environment…')}
          </Button>
        </Callout>
      ) : row.event.offer === 'unguard' ? (
        <UnguardOffer level={row.event.level} text={row.event.text} />
      ) : (
        <Callout level={row.event.level} text={row.event.text} />
      );
    case 'end':
      return <End event={row.event} latest={latest} />;
  }
}

function Reasoning({ text, growing }: { text: string; growing: boolean }) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Disclosure open={open} onToggle={setOpen}>
        {growing ? trans.__('Thinking…') : trans.__('Reasoning')}
      </Disclosure>
      {open && (
        <div className="jp-Agents-details">
          <Markdown text={text} growing={growing} />
        </div>
      )}
    </>
  );
}

function Plan({ steps }: Pick<EventOf<'plan'>, 'steps'>) {
  const marks = {
    pending: { icon: circleEmptyIcon, label: trans.__('To do') },
    in_progress: { icon: circleIcon, label: trans.__('In progress') },
    completed: { icon: checkIcon, label: trans.__('Done') }
  };
  const done = steps.filter(step => step.status === 'completed').length;
  return (
    <section className="jp-Agents-plan" aria-label={trans.__('Plan')}>
      <h3>{trans.__('Plan: %1 of %2 done', done, steps.length)}</h3>
      <ol>
        {steps.map(({ text, status }, at) => (
          <li key={at} data-status={status}>
            <span role="img" aria-label={marks[status].label}>
              <Icon icon={marks[status].icon} />
            </span>
            {text}
          </li>
        ))}
      </ol>
    </section>
  );
}

/** The answer to a question, or to an approval that is about no tool call. */
function Answer({ row }: { row: RowOf<'answer'> }) {
  const { request } = row;
  const [open, setOpen] = useState(false);
  const words = answerLabel(row);
  const titled = request?.kind === 'question' || request?.folder || request?.plan;
  const line = titled ? `${words} (${request.title})` : words;
  return (
    <>
      <Disclosure open={open} onToggle={setOpen}>
        <Icon icon={isAllowed(row) ? checkIcon : closeIcon} />
        <span className="jp-Agents-line">{line}</span>
      </Disclosure>
      {open && (
        <div className="jp-Agents-details">
          {request && <p>{request.title}</p>}
          {request && <RequestDetails request={request} />}
          <p>{words}</p>
        </div>
      )}
    </>
  );
}

function End({ event, latest }: { event: EventOf<'turn'>; latest: boolean }) {
  const { id, client, pointers, send, focusPrompt } = useChat();
  if (event.state === 'interrupted') {
    const text = event.error ? trans.__('Interrupted: %1', event.error) : trans.__('Interrupted');
    return <Callout level="info" text={text} />;
  }
  const retry = async () => {
    const { prompt, context = [] } = await client.api.get('/sessions/{session}/turns/{turn}', {
      session: id,
      turn: event.turn ?? ''
    });
    if (!isMasked(prompt, context)) {
      await send(prompt, context);
      return;
    }
    // The secrets were not stored. The prompt box says so, and the person can type them again.
    if (!draftsOf(id).get('prompt')?.text.includes(prompt)) {
      draftsOf(id).putBack('prompt', prompt);
    }
    pointers.add(id, context);
    focusPrompt();
  };
  return (
    <div role={latest ? 'alert' : undefined}>
      <Callout level="error" text={event.error ?? trans.__('The turn failed.')}>
        {latest && (
          <Button
            needs="editor"
            onClick={() => attempt(trans.__('Could not send the prompt'), retry())}
          >
            {trans.__('Send Again')}
          </Button>
        )}
      </Callout>
    </div>
  );
}

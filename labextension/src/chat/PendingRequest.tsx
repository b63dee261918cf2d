/** The approval or question that the agent waits on, pinned above the prompt box. */
import React, { useId, useRef, useState } from 'react';

import { refusedWith } from '../client/errors';
import { useMayEdit } from '../client/role';
import type { Answer, Request } from '../client/types';
import { Button } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { PatchView } from '../diff/PatchView';
import { LinkedTitle } from '../markdown/CellLink';
import { CodeBlock } from '../markdown/CodeBlock';
import { Markdown } from '../markdown/Markdown';
import { useChat } from '../panels/context';
import { type Box, draftsOf, useDraft } from '../panels/drafts';
import { linked } from '../panels/linked';
import { AskedBy } from '../tasks/Origins';
import { trans } from '../translation';

export function PendingRequest() {
  const { id, client } = useChat();
  const requests = useSession(client, id)?.requests ?? [];
  // The request that is being read or answered stays, even when a later one sorts ahead of it.
  const shown = useRef(linked.request ?? undefined);
  const first =
    requests.find(({ request }) => request === shown.current) ??
    requests.find(({ request }) => draftsOf(id).get(`request:${request}`)) ??
    requests[0];
  shown.current = first?.request;
  return (
    <div className="jp-Agents-requests" aria-live="polite">
      {first && <RequestForm key={first.request} request={first} more={requests.length - 1} />}
    </div>
  );
}

/** What a request is about: its reason, plan, command and patches. */
export function RequestDetails({ request }: { request: Request }) {
  return (
    <>
      {request.detail && <p className="jp-Agents-sentence">{request.detail}</p>}
      {request.plan && <Markdown text={request.plan} />}
      {request.command && <CodeBlock code={request.command} language={request.language ?? 'sh'} />}
      {request.patches?.map((patch, at) => (
        <PatchView key={at} patch={patch} named />
      ))}
    </>
  );
}

function OwnAnswer(props: { box: Box; option: Request['options'][number]; onType: () => void }) {
  const { box, option, onType } = props;
  const field = useRef<HTMLInputElement>(null);
  const [text, setText] = useDraft(useChat().id, box, field);
  return (
    <input
      ref={field}
      type="text"
      className="jp-Agents-input"
      aria-label={option.label}
      placeholder={option.description ?? option.label}
      value={text}
      onChange={event => {
        setText(event.target.value);
        onType();
      }}
    />
  );
}

function RequestForm({ request, more }: { request: Request; more: number }) {
  const { id, client, focusPrompt } = useChat();
  const name = useId();
  const [chosen, setChosen] = useState<string[]>([]);
  const box = `request:${request.request}` as const;
  const drafts = draftsOf(id);
  const text = useValue(drafts.all)[box]?.text ?? '';
  const [sent, setSent] = useState(false);
  const mayEdit = useMayEdit();

  const { options, multiple } = request;
  const choices = options.filter(option => option.kind === 'allow_choice');
  const typed = options.find(option => option.kind === 'allow_text');
  const buttons = options.filter(option => option !== typed && !choices.includes(option));
  const [option, ...also] = typed && text.trim() ? [typed.id, ...chosen] : chosen;

  const send = async (answer: Answer) => {
    setSent(true);
    focusPrompt();
    drafts.set(box, null);
    const stored = client.api
      .post('/sessions/{session}/requests/{request}', {
        session: id,
        request: request.request,
        body: answer
      })
      .catch((error: unknown) => {
        if (text) {
          drafts.putBack(box, text);
        }
        // Someone else was quicker. Their answer is on its way into the transcript.
        if (!refusedWith(error, 409)) {
          throw error;
        }
      });
    setSent(await attempt(trans.__('Could not send the answer'), stored));
  };
  const choose = (choice: string, on: boolean) => {
    if (multiple) {
      setChosen(on ? [...chosen, choice] : chosen.filter(other => other !== choice));
    } else {
      setChosen([choice]);
      drafts.set(box, null);
    }
  };

  return (
    <form
      className="jp-Agents-request"
      aria-label={request.kind === 'approval' ? trans.__('Approval') : trans.__('Question')}
      onSubmit={event => {
        event.preventDefault();
        if (option !== undefined && !sent) {
          void send({ option, also, text: option === typed?.id ? text : undefined });
        }
      }}
    >
      <div className="jp-Agents-requestBody" role="group" aria-labelledby={name} tabIndex={0}>
        {request.task && <AskedBy task={request.task} />}
        <h3 id={name}>
          <LinkedTitle title={request.title} cells={request.cells} />
        </h3>
        <RequestDetails request={request} />
        {choices.length > 0 && (
          <div role={multiple ? 'group' : 'radiogroup'} aria-labelledby={name}>
            {choices.map(choice => (
              <label key={choice.id}>
                <input
                  type={multiple ? 'checkbox' : 'radio'}
                  name={name}
                  disabled={!mayEdit}
                  checked={chosen.includes(choice.id)}
                  onChange={event => choose(choice.id, event.target.checked)}
                />
                <span>{choice.label}</span>
                {choice.description && <small>{choice.description}</small>}
              </label>
            ))}
          </div>
        )}
        {typed && mayEdit && (
          <OwnAnswer box={box} option={typed} onType={() => setChosen(multiple ? chosen : [])} />
        )}
      </div>
      <div className="jp-Agents-actions">
        {buttons.map((button, at) => (
          <Button
            needs="editor"
            key={button.id}
            primary={at === 0 && button.kind === 'allow_once'}
            title={button.description ?? undefined}
            disabled={sent}
            onClick={() => void send({ option: button.id })}
          >
            {button.label}
          </Button>
        ))}
        {(typed || choices.length > 0) && (
          <Button
            needs="editor"
            type="submit"
            primary={request.kind === 'question'}
            disabled={sent || option === undefined}
          >
            {trans.__('Answer')}
          </Button>
        )}
        {!mayEdit && <small>{trans.__('Waiting for an editor to answer')}</small>}
        {more > 0 && <small>{trans._n('%1 more is waiting', '%1 more are waiting', more)}</small>}
      </div>
    </form>
  );
}

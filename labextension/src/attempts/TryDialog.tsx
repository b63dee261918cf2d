/** Asks which agents and models are to try a prompt, and starts them. */
import { Dialog } from '@jupyterlab/apputils';
import { addIcon, closeIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useId, useState } from 'react';

import { HIDDEN, isMasked } from '../chat/masked';
import type { AgentsClient } from '../client/client';
import { messageOf } from '../client/errors';
import type { Definition, Reference, Session } from '../client/types';
import { Button, Callout, Icon, IconButton, Progress } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { hasText, Stored } from '../common/stored';
import { definitionLabel } from '../common/words';
import { trans } from '../translation';

const [FEWEST, MOST] = [2, 4];

interface Way {
  agent: string;
  /** Empty for the one that the agent would have. */
  model: string;
}

interface Prompt {
  text: string;
  turn?: string;
  context?: Reference[];
}

const lastWays = new Stored(
  'ways',
  (value): value is Way[] =>
    Array.isArray(value) && value.every(way => hasText(way, 'agent', 'model'))
);

/** The last choice, or else the session's own agent against the most likely other. */
function firstWays(agents: Definition[], session: Session): Way[] {
  const ready = agents.filter(each => each.launchable && !each.sign_in);
  const last = lastWays.get()?.filter(way => ready.some(({ name }) => name === way.agent)) ?? [];
  const rival = ready.find(
    each => each.name !== session.agent && each.scripted === session.scripted
  );
  return last.length >= FEWEST
    ? last.slice(0, MOST)
    : [session.agent, rival?.name ?? session.agent].map(agent => ({ agent, model: '' }));
}

/** Resolves to the attempts' id, or to null if none were started. */
export async function askForWays(
  client: AgentsClient,
  session: Session,
  prompt: Prompt
): Promise<string | null> {
  const agents = (await client.refreshDefinitions()).filter(
    ({ driver, install }) => driver && driver !== 'terminal' && !install
  );
  let started: Promise<string | null> = Promise.resolve(null);

  function Form() {
    const [ways, setWays] = useState(() => firstWays(agents, session));
    const [starting, setStarting] = useState(false);
    const [refusal, setRefusal] = useState<string>();
    const start = () => {
      setStarting(true);
      setRefusal(undefined);
      const body = {
        ...prompt,
        session: session.id,
        agents: ways.map(way => way.agent),
        models: ways.map(way => way.model.trim() || null)
      };
      started = client.api.post('/attempts', { body }).then(
        ({ id }) => {
          lastWays.set(ways);
          dialog.reject();
          return id;
        },
        error => {
          setRefusal(messageOf(error));
          setStarting(false);
          return null;
        }
      );
    };
    const chosen = agents.filter(({ name }) => ways.some(way => way.agent === name));
    const obstacle = chosen.find(each => !each.launchable)?.reason;
    useEffect(() => dialog.offer(starting ? null : start));
    return (
      <div className="jp-Agents-dialog jp-Agents-ways">
        <blockquote tabIndex={0}>{prompt.text}</blockquote>
        <p>
          {prompt.turn
            ? trans.__(
                'Each works in a private copy of the files as they were before this turn, and knows the conversation up to there. The project changes only when you keep one.'
              )
            : trans.__(
                'Each works in a private copy with its own kernels, and knows this conversation. The project changes only when you keep one.'
              )}
        </p>
        <ol aria-label={trans.__('Attempts')}>
          {ways.map((way, at) => (
            <WayRow
              key={at}
              {...{ way, agents, client, session }}
              number={at + 1}
              onChange={next => setWays(ways.with(at, next))}
              onRemove={ways.length > FEWEST ? () => setWays(ways.toSpliced(at, 1)) : undefined}
            />
          ))}
        </ol>
        <Button
          disabled={ways.length >= MOST}
          onClick={() => setWays([...ways, { agent: session.agent, model: '' }])}
        >
          <Icon icon={addIcon} />
          {trans.__('Add Another')}
        </Button>
        {isMasked(prompt.text, prompt.context ?? []) && (
          <Callout
            level="warning"
            text={trans.__('A secret in this prompt reads %1, which is all that they get.', HIDDEN)}
          />
        )}
        <div role="alert">
          {refusal && <Callout level="error" text={refusal} />}
          {obstacle && !refusal && <Callout level="warning" text={obstacle} />}
          {starting && <Progress>{trans.__('Making %1 copies…', ways.length)}</Progress>}
        </div>
      </div>
    );
  }

  const dialog: LiveDialog = new LiveDialog(trans.__('Try Several Ways'), <Form />, [
    Dialog.cancelButton(),
    Dialog.okButton({ label: trans.__('Start') })
  ]);
  await dialog.launch();
  return started; // Closing the dialog does not call back what the server has been asked for.
}

function WayRow(props: {
  number: number;
  way: Way;
  agents: Definition[];
  client: AgentsClient;
  session: Session;
  onChange: (way: Way) => void;
  onRemove?: () => void;
}) {
  const { number, way, agents, client, session, onChange, onRemove } = props;
  const list = useId();
  // An agent names its models only once it has run.
  const models = [...client.sessions.get().values()].find(
    each => each.agent === way.agent && each.models.length > 0
  )?.models;
  const inherited = way.agent === session.agent && session.settings.model;
  return (
    <li>
      <span className="jp-Agents-number">{number}</span>
      <select
        className="jp-Agents-input"
        aria-label={trans.__('Agent %1', number)}
        value={way.agent}
        onChange={event => onChange({ agent: event.target.value, model: '' })}
      >
        {agents.map(each => (
          <option key={each.name} value={each.name}>
            {definitionLabel(each)}
          </option>
        ))}
      </select>
      <input
        className="jp-Agents-input"
        aria-label={trans.__('Model %1', number)}
        placeholder={inherited || trans.__('Default model')}
        list={list}
        value={way.model}
        onChange={event => onChange({ ...way, model: event.target.value })}
      />
      <datalist id={list}>
        {models?.map(({ id, label }) => (
          <option key={id} value={id}>
            {label}
          </option>
        ))}
      </datalist>
      <IconButton
        icon={closeIcon}
        label={trans.__('Remove attempt %1', number)}
        disabled={!onRemove}
        onClick={onRemove}
      />
    </li>
  );
}

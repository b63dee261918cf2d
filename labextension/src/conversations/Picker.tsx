/** Lists the conversations that were begun outside Jupyter, and makes a session of one. */
import { Dialog } from '@jupyterlab/apputils';
import { Time } from '@jupyterlab/coreutils';
import React, { useCallback, useEffect, useState } from 'react';

import type { AgentsClient } from '../client/client';
import { messageOf } from '../client/errors';
import { Button, Callout, Progress } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { trans } from '../translation';
import { Choice, Choices } from '../views/Choices';
import { Pending, useLoaded } from '../views/loading';

/** Resolves to the session to open, if one was chosen. */
export async function pickConversation(client: AgentsClient): Promise<string | undefined> {
  let session: string | undefined;
  const dialog: LiveDialog = new LiveDialog(
    trans.__('Continue an Outside Conversation'),
    <Picker
      client={client}
      offer={accept => dialog.offer(accept)}
      open={id => {
        session = id;
        dialog.reject();
      }}
    />,
    [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Continue') })]
  );
  await dialog.launch();
  return session;
}

function Picker(props: {
  client: AgentsClient;
  offer: (accept: (() => void) | null) => void;
  open: (session: string) => void;
}) {
  const { client, offer, open } = props;
  const loaded = useLoaded(useCallback(() => client.api.get('/conversations'), [client]));
  const [query, setQuery] = useState('');
  const [id, choose] = useState('');
  const [opening, setOpening] = useState(false);
  const [refusal, setRefusal] = useState<string | null>(null);
  const all = loaded.value?.conversations;
  const words = query.toLowerCase().split(/\s+/);
  const shown = (all ?? []).filter(({ title, agent_title, cwd }) =>
    words.every(word => `${title} ${agent_title} ${cwd}`.toLowerCase().includes(word))
  );
  const chosen = shown.find(each => each.id === id) ?? shown[0];

  const goOn = () => {
    if (chosen && !opening) {
      setOpening(true);
      client.api.post('/sessions', { body: { agent: chosen.agent, conversation: chosen.id } }).then(
        session => open(client.remember(session).id),
        error => {
          setRefusal(messageOf(error));
          setOpening(false);
        }
      );
    }
  };
  useEffect(() => offer(chosen && !opening ? goOn : null));

  const earlier = chosen?.session;
  return (
    <div className="jp-Agents-dialog jp-Agents-conversations">
      <Pending of={loaded} />
      {all?.length === 0 && (
        <p>
          {trans.__(
            'None yet. Conversations appear here once you have run Codex or Claude Code in a folder of this project, from a terminal or an editor.'
          )}
        </p>
      )}
      {!!all?.length && (
        <>
          <p>{trans.__('It goes on here as a copy. The original stays as it is.')}</p>
          <input
            className="jp-Agents-input"
            type="search"
            autoFocus
            placeholder={trans.__('Filter')}
            aria-label={trans.__('Filter conversations')}
            value={query}
            onChange={event => setQuery(event.target.value)}
          />
          <Choices label={trans.__('Conversations')} selected={chosen?.id ?? ''}>
            {shown.map(each => (
              <Choice
                key={each.id}
                selected={each === chosen}
                title={each.title}
                onClick={() => choose(each.id)}
                onDoubleClick={goOn}
              >
                <span className="jp-Agents-twoLines">
                  <span className="jp-Agents-line">{each.title}</span>
                  <small className="jp-Agents-line">
                    {[each.agent_title, Time.formatHuman(each.time), each.cwd]
                      .filter(Boolean)
                      .join(' · ')}
                  </small>
                </span>
              </Choice>
            ))}
          </Choices>
          {!chosen && <p className="jp-Agents-muted">{trans.__('No title has these words.')}</p>}
        </>
      )}
      {earlier && (
        <Callout level="info" text={trans.__('A session has gone on with this one before.')}>
          <Button onClick={() => open(earlier)}>{trans.__('Open That Session')}</Button>
        </Callout>
      )}
      <div role="alert">
        {opening && <Progress>{trans.__('Reading the conversation…')}</Progress>}
        {refusal && !opening && <Callout level="error" text={refusal} />}
      </div>
    </div>
  );
}

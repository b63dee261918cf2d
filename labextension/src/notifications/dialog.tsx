/** The Agent Notifications dialog. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { Notifications } from '../client/types';
import { Button, Callout, Progress } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { whenLabel } from '../common/measures';
import { trans } from '../translation';

/** Waits for a request, and shows its reply or its refusal. Resolves to whether it worked. */
type Act = (request: Promise<Notifications>) => Promise<boolean>;

export async function showNotifications(api: Api): Promise<void> {
  const first = await api.get('/notifications');
  await new LiveDialog(trans.__('Agent Notifications'), <Settings api={api} first={first} />, [
    Dialog.cancelButton({ label: trans.__('Close') })
  ]).launch();
}

function Settings({ api, first }: { api: Api; first: Notifications }) {
  const [known, setKnown] = useState(first);
  const [details, setDetails] = useState(first.details);
  const [fault, setFault] = useState<string | null>(null);
  const act: Act = async request => {
    setFault(null);
    try {
      setKnown(await request);
      return true;
    } catch (error) {
      setFault(messageOf(error));
      return false;
    }
  };
  const choose = async (wanted: boolean) => {
    setDetails(wanted);
    if (!(await act(api.patch('/notifications', { body: { details: wanted } })))) {
      setDetails(!wanted);
    }
  };
  return (
    <div className="jp-Agents-dialog jp-Agents-notifications">
      <p>
        {trans.__(
          'Get a message when work that nobody is watching ends, fails or needs an answer.'
        )}
      </p>
      {known.off && <Callout level="info" text={known.off} />}
      {known.addresses.length > 0 && (
        <ul aria-label={trans.__('Addresses')}>
          {known.addresses.map(address => (
            <Address key={address.id} {...{ api, act, address }} />
          ))}
        </ul>
      )}
      {!known.off && <NewAddress {...{ api, act }} schemes={known.schemes} />}
      {fault && (
        <div role="alert">
          <Callout level="error" text={fault} />
        </div>
      )}
      <section>
        <label>
          <input
            type="checkbox"
            checked={details}
            onChange={event => void choose(event.target.checked)}
          />
          {trans.__('Include the session’s title and the agent’s question')}
        </label>
        <small>
          {trans.__('Otherwise a message has only the agent’s name, its state and a link.')}{' '}
          {known.personal
            ? trans.__(
                'Addresses are stored on this server, where anyone who can run code could read them.'
              )
            : trans.__('Everyone who uses this server has the same addresses.')}
        </small>
      </section>
    </div>
  );
}

function Address(props: { api: Api; act: Act; address: Notifications['addresses'][number] }) {
  const { api, act, address } = props;
  const { id, label, tried, fault, configured } = address;
  const [testing, setTesting] = useState(false);
  const test = async () => {
    setTesting(true);
    await act(api.post('/notifications/addresses/{address}/test', { address: id }));
    setTesting(false);
  };
  return (
    <li>
      <span className="jp-Agents-line">{label}</span>
      <Button aria-label={trans.__('Test %1', label)} onClick={test}>
        {trans.__('Test')}
      </Button>
      {!configured && (
        <Button
          aria-label={trans.__('Remove %1', label)}
          onClick={() => act(api.delete('/notifications/addresses/{address}', { address: id }))}
        >
          {trans.__('Remove')}
        </Button>
      )}
      <div role="status">
        {testing ? (
          <Progress>{trans.__('Sending…')}</Progress>
        ) : fault ? (
          <Callout level="error" text={fault} />
        ) : (
          tried && <small>{trans.__('Delivered: %1', whenLabel(tried))}</small>
        )}
      </div>
    </li>
  );
}

function NewAddress({ api, act, schemes }: { api: Api; act: Act; schemes: string[] | null }) {
  const [url, setUrl] = useState('');
  const [adding, setAdding] = useState(false);
  const add = async () => {
    setAdding(true);
    if (await act(api.post('/notifications/addresses', { body: { url } }))) {
      setUrl(now => (now === url ? '' : now));
    }
    setAdding(false);
  };
  const examples: [string, string][] = [
    [trans.__('Mail'), 'mailtos://name:password@example.org'],
    ['ntfy', 'ntfys://ntfy.sh/a-secret-topic'],
    ['Slack', 'https://hooks.slack.com/services/…'],
    [trans.__('Webhook'), 'jsons://example.org/path']
  ];
  return (
    <form
      onSubmit={event => {
        event.preventDefault();
        if (url.trim() && !adding) {
          void add();
        }
      }}
    >
      <input
        className="jp-Agents-input"
        aria-label={trans.__('New address')}
        placeholder={trans.__('An Apprise address')}
        autoComplete="off"
        autoCapitalize="none"
        spellCheck={false}
        value={url}
        onChange={event => setUrl(event.target.value)}
      />
      <Button type="submit" primary disabled={adding || !url.trim()}>
        {adding ? trans.__('Checking…') : trans.__('Add')}
      </Button>
      {schemes ? (
        <small>{trans.__('This site allows: %1', schemes.join(', '))}</small>
      ) : (
        <dl>
          {examples.map(([name, example]) => (
            <React.Fragment key={name}>
              <dt>{name}</dt>
              <dd>
                <code>{example}</code>
              </dd>
            </React.Fragment>
          ))}
        </dl>
      )}
    </form>
  );
}

/** Takes a model server's address, key and model, tests them together, and saves an agent. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useEffect, useId, useRef, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { EndpointWish } from '../client/types';
import { Button, Callout, Progress } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { trans } from '../translation';
import { refresh } from './credentials';

/** The default address of each kind of server. */
const SERVERS = {
  Ollama: 'http://127.0.0.1:11434/v1',
  'LM Studio': 'http://127.0.0.1:1234/v1',
  vLLM: 'http://127.0.0.1:8000/v1'
};
const AGENTS = { codex: 'Codex', claude: 'Claude Code', opencode: 'OpenCode' };

type Server = keyof typeof SERVERS | '';

function hint(server: Server): string {
  return {
    Ollama: trans.__('Start it with “ollama serve”. It needs no key.'),
    'LM Studio': trans.__('Start its server on its Developer tab.'),
    vLLM: trans.__('Start it with --enable-auto-tool-choice and a --tool-call-parser.'),
    '': trans.__('Any gateway or server with OpenAI’s or Anthropic’s API.')
  }[server];
}

/** Resolves to the name of the agent, if one was saved. */
export async function showEndpointDialog(api: Api) {
  let agent: string | undefined;
  const done = (name: string) => {
    agent = name;
    dialog.reject();
  };
  const offer = (accept: (() => void) | null) => dialog.offer(accept);
  const dialog: LiveDialog = new LiveDialog(
    trans.__('Connect a Model Server'),
    <Form {...{ api, offer, done }} />,
    [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Test and Save') })]
  );
  await dialog.launch();
  return agent;
}

function Form(props: {
  api: Api;
  offer: (accept: (() => void) | null) => void;
  done: (agent: string) => void;
}) {
  const { api } = props;
  const id = useId();
  const [server, setServer] = useState<Server>('');
  const [address, setAddress] = useState('');
  const [model, setModel] = useState('');
  const [agent, setAgent] = useState<EndpointWish['agent']>(null);
  const [models, setModels] = useState<string[]>([]);
  const key = useRef<HTMLInputElement>(null); // Uncontrolled, to keep the key out of the markup.
  const first = useRef<HTMLSelectElement>(null);
  const { doing, error, begin, abandon } = useStep();
  useEffect(() => {
    // The dialog has just given the focus to its default button.
    const frame = requestAnimationFrame(() => first.current?.focus());
    return () => cancelAnimationFrame(frame);
  }, []);

  const moveTo = (to: string) => {
    setAddress(to);
    setModels([]);
  };
  const list = () =>
    begin(trans.__('Asking for the models…'), async wanted => {
      const found = await api.post('/endpoint-check', {
        body: { address, key: key.current?.value }
      });
      if (!found.models) {
        throw new Error(trans.__('No models are listed there. Check the address, or type a name.'));
      }
      const [any] = found.models;
      if (any === undefined) {
        throw new Error(trans.__('The server has no models yet. Download or load one first.'));
      }
      if (wanted()) {
        setAddress(found.address);
        setModels(found.models);
        setModel(found.models.includes(model.trim()) ? model.trim() : any);
      }
    });
  const save = () =>
    begin(trans.__('Waiting for the model, which may have to load…'), async wanted => {
      const wish: EndpointWish = { address, key: key.current?.value, model, agent };
      const found = await api.post('/endpoint-check', { body: wish });
      if (wanted()) {
        const { name } = await api.post('/endpoints', {
          body: { ...wish, address: found.address, agent: found.agent }
        });
        await refresh(api).catch(error => console.warn('jupyter-agents:', error));
        props.done(name);
      }
    });
  useEffect(() => props.offer(address.trim() && model.trim() && !doing ? save : null));

  const plain = { className: 'jp-Agents-input', autoComplete: 'off', spellCheck: false };
  return (
    <div className="jp-Agents-dialog jp-Agents-launchForm" onChange={abandon}>
      <section>
        <label htmlFor={`${id}server`}>{trans.__('Server')}</label>
        <select
          id={`${id}server`}
          ref={first}
          className="jp-Agents-input"
          value={server}
          onChange={event => {
            const chosen = event.target.value as Server;
            setServer(chosen);
            moveTo(chosen && SERVERS[chosen]);
          }}
        >
          <option value="">{trans.__('Your own address')}</option>
          {Object.keys(SERVERS).map(name => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <small>{hint(server)}</small>
      </section>
      <section>
        <label htmlFor={`${id}address`}>{trans.__('Address')}</label>
        <input
          {...plain}
          id={`${id}address`}
          placeholder="https://models.example.org/v1"
          value={address}
          onChange={event => moveTo(event.target.value)}
        />
      </section>
      <section>
        <label htmlFor={`${id}key`}>{trans.__('API key')}</label>
        <input
          {...plain}
          id={`${id}key`}
          ref={key}
          type="password"
          placeholder={trans.__('Leave empty if it needs none, or has one stored')}
        />
        <small>{trans.__('Kept in Agent Accounts, and sent only to this address.')}</small>
      </section>
      <section>
        <label htmlFor={`${id}model`}>{trans.__('Model')}</label>
        <div className="jp-Agents-modelRow">
          {models.length > 0 ? (
            <select
              autoFocus
              id={`${id}model`}
              className="jp-Agents-input"
              value={model}
              onChange={({ target: { value } }) => {
                setModel(value);
                if (!value) {
                  setModels([]);
                  requestAnimationFrame(() => document.getElementById(`${id}model`)?.focus());
                }
              }}
            >
              {models.map(name => (
                <option key={name} value={name}>
                  {name}
                </option>
              ))}
              <option value="">{trans.__('Type a name…')}</option>
            </select>
          ) : (
            <input
              {...plain}
              id={`${id}model`}
              value={model}
              onChange={event => setModel(event.target.value)}
            />
          )}
          <Button disabled={!address.trim()} onClick={list}>
            {trans.__('List Models')}
          </Button>
        </div>
      </section>
      <section>
        <label htmlFor={`${id}agent`}>{trans.__('Agent')}</label>
        <select
          id={`${id}agent`}
          className="jp-Agents-input"
          value={agent ?? ''}
          onChange={event => setAgent((event.target.value || null) as EndpointWish['agent'])}
        >
          <option value="">{trans.__('The first that works with this server')}</option>
          {Object.entries(AGENTS).map(([name, title]) => (
            <option key={name} value={name}>
              {title}
            </option>
          ))}
        </select>
      </section>
      <div role="alert">
        {doing && <Progress>{doing}</Progress>}
        {error && <Callout level="error" text={error} />}
      </div>
    </div>
  );
}

/** One slow step at a time. A step is no longer `wanted` once it is abandoned, or the form gone. */
function useStep() {
  const [state, setState] = useState<{ doing?: string; error?: string }>({});
  const latest = useRef(0);
  useEffect(() => () => void latest.current++, []);
  const begin = (doing: string, step: (wanted: () => boolean) => Promise<void>) => {
    const number = ++latest.current;
    const wanted = () => number === latest.current;
    setState({ doing });
    step(wanted).then(
      () => wanted() && setState({}),
      error => wanted() && setState({ error: messageOf(error) })
    );
  };
  const abandon = () => {
    latest.current++;
    setState({});
  };
  return { ...state, begin, abandon };
}

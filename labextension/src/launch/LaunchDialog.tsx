/** Asks for an agent, an environment and a folder, and says what keeps a choice from starting. */
import { Dialog } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import type { Contents } from '@jupyterlab/services';
import React, { useCallback, useEffect, useId, useRef, useState } from 'react';

import type { AgentsClient } from '../client/client';
import { messageOf } from '../client/errors';
import type { Definition } from '../client/types';
import { Button, Callout } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { useValue } from '../common/hooks';
import { definitionLabel } from '../common/words';
import { trans } from '../translation';
import { useLoaded } from '../views/loading';
import { COMMAND } from './commandLine';

export interface Choice {
  agent: string;
  cwd: string;
  /** Empty for the definition's own. */
  environment: string;
  /** Whether to work on a private copy, in an environment that does not always. */
  copy?: boolean;
  /** For the definition that runs a command. */
  line: string;
}

/** What the person left the dialog for. */
export type Detour = { to: 'accounts' | 'definition' | 'new definition'; choice: Choice };

interface Props {
  client: AgentsClient;
  contents: Contents.IManager;
  initial: Choice;
  /** Starts the session. If that fails, the dialog stays open and shows the cause. */
  start: (choice: Choice) => Promise<unknown>;
}

export async function showLaunchDialog(props: Props): Promise<Detour | undefined> {
  let detour: Detour | undefined;
  const offer = (accept: (() => void) | null) => dialog.offer(accept);
  const leave = (to?: Detour) => {
    detour = to;
    dialog.reject();
  };
  const dialog: LiveDialog = new LiveDialog(
    trans.__('New Agent Session'),
    <Form {...props} offer={offer} leave={leave} />,
    [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Start') })]
  );
  await dialog.launch();
  return detour;
}

function Form(
  props: Props & { offer: (accept: (() => void) | null) => void; leave: (to?: Detour) => void }
) {
  const { client, offer, leave } = props;
  const id = useId();
  const [choice, setChoice] = useState(props.initial);
  const [starting, setStarting] = useState(false);
  const [refusal, setRefusal] = useState<string | null>(null);
  const policy = useValue(client.policy);
  const mayDefine = !policy || (policy.own_definitions && !policy.off);
  const { all, pending, error, reload } = useDefinitions(client, choice.environment);
  const places = useLoaded(useCallback(() => client.api.get('/environments'), [client]));
  const change = (part: Partial<Choice>) => {
    setChoice({ ...choice, ...part });
    setRefusal(null);
  };

  const definition = all.find(({ name }) => name === choice.agent);
  const environments = places.value?.environments ?? [];
  const named = (name?: string | null) => environments.find(each => each.name === name);
  const usual = named(definition?.environment);
  // With nothing named, the server looks for the Python that fits the work at hand.
  const automatic = usual?.name === 'project' && environments.length > 1;
  const environment = named(choice.environment) ?? usual;
  const obstacle = error ?? (pending ? null : definition?.reason);

  const start = () => {
    setStarting(true);
    props.start(choice).then(
      () => leave(),
      error => {
        setRefusal(messageOf(error));
        setStarting(false);
      }
    );
  };
  useEffect(() => offer(definition && !obstacle && !pending && !starting ? start : null));
  const checkAgain = () => void Promise.all([reload(), places.reload()]);
  const shown = ({ name, install }: Definition) =>
    !install || name === props.initial.agent || name === choice.agent;

  return (
    <div className="jp-Agents-dialog jp-Agents-launchForm">
      <section>
        <header>
          <h3 id={`${id}agent`}>{trans.__('Agent')}</h3>
          <Button onClick={() => leave({ to: 'definition', choice })}>
            {mayDefine ? trans.__('Edit…') : trans.__('View…')}
          </Button>
          {mayDefine && (
            <Button onClick={() => leave({ to: 'new definition', choice })}>
              {trans.__('New…')}
            </Button>
          )}
        </header>
        <Agents
          definitions={all.filter(shown)}
          label={`${id}agent`}
          chosen={choice.agent}
          off={!!policy?.off}
          onChoose={agent => change({ agent })}
        />
      </section>
      {choice.agent === COMMAND && (
        <section>
          <label htmlFor={`${id}line`}>{trans.__('Command')}</label>
          <input
            id={`${id}line`}
            className="jp-Agents-input"
            placeholder={trans.__('A command, or nothing for a shell')}
            value={choice.line}
            onChange={event => change({ line: event.target.value })}
          />
        </section>
      )}
      <section>
        <label htmlFor={`${id}place`}>{trans.__('Environment')}</label>
        <select
          id={`${id}place`}
          className="jp-Agents-input"
          value={environment === usual && !automatic ? '' : choice.environment}
          onChange={event => change({ environment: event.target.value })}
        >
          <option value="">
            {automatic
              ? trans.__('Automatic')
              : usual
                ? trans.__('%1 (default)', usual.title)
                : trans.__('The agent’s default')}
          </option>
          {environments
            .filter(each => automatic || each !== usual)
            .map(({ name, title, launchable }) => (
              <option key={name} value={name}>
                {launchable ? title : trans.__('%1 (needs setting up)', title)}
              </option>
            ))}
        </select>
        <small>
          {places.error ??
            (automatic && !choice.environment
              ? trans.__(
                  'The real project, with the Python of your notebook, or else of the folder.'
                )
              : places.value
                ? environment?.description
                : trans.__('Looking for environments…'))}
        </small>
        {!environment?.disposable && (
          <label className="jp-Agents-tick">
            <input
              type="checkbox"
              checked={!!choice.copy}
              onChange={event => change({ copy: event.target.checked })}
            />
            {trans.__('Work on a private copy')}
          </label>
        )}
      </section>
      <Folder {...props} path={choice.cwd} onPath={cwd => change({ cwd })} />
      <div role="alert">
        {refusal && <Callout level="error" text={refusal} />}
        {obstacle && !refusal && (
          <Callout level="warning" text={obstacle}>
            {definition?.sign_in && (
              <Button primary onClick={() => leave({ to: 'accounts', choice })}>
                {trans.__('Sign In…')}
              </Button>
            )}
            <Button onClick={checkAgain}>{trans.__('Check Again')}</Button>
          </Callout>
        )}
      </div>
    </div>
  );
}

/** The agents as they would fare in an environment. While `pending`, they are the last known. */
function useDefinitions(client: AgentsClient, environment: string) {
  const byDefault = useValue(client.definitions);
  const load = useCallback(
    async () =>
      environment ? (await client.api.get('/definitions', { environment })).definitions : null,
    [client, environment]
  );
  const { value, stale, error, reload } = useLoaded(load, byDefault);
  return {
    all: (environment && value) || byDefault,
    pending: environment !== '' && stale,
    error,
    reload: () => Promise.all([client.refreshDefinitions(), reload()])
  };
}

function Agents(props: {
  definitions: readonly Definition[];
  label: string;
  chosen: string;
  /** Whether the site has switched agents off, which no setting up would change. */
  off: boolean;
  onChoose: (name: string) => void;
}) {
  const { definitions, label, chosen, off, onChoose } = props;
  const list = useRef<HTMLDivElement>(null);
  useEffect(() => {
    // The dialog has just given the focus to its default button.
    const frame = requestAnimationFrame(() =>
      list.current?.querySelector<HTMLElement>(':checked')?.focus()
    );
    return () => cancelAnimationFrame(frame);
  }, []);
  const rank = ({ name, driver }: Definition) => (name === COMMAND ? 2 : +(driver === 'terminal'));
  return (
    <div ref={list} role="radiogroup" aria-labelledby={label}>
      {[...definitions]
        .sort((a, b) => rank(a) - rank(b))
        .map(definition => {
          const { name, title, launchable } = definition;
          const shared = definitions.filter(other => other.title === title).length > 1;
          return (
            <label key={name}>
              <input
                type="radio"
                name={label}
                checked={name === chosen}
                onChange={() => onChoose(name)}
              />
              <span className="jp-Agents-line">
                {definitionLabel(definition)} {shared && <small>{name}</small>}
              </span>
              {!launchable && !off && (
                <span className="jp-Agents-badge">
                  {definition.sign_in ? trans.__('Needs a sign-in') : trans.__('Needs setting up')}
                </span>
              )}
            </label>
          );
        })}
    </div>
  );
}

function Folder(props: Props & { path: string; onPath: (path: string) => void }) {
  const { contents, path, onPath } = props;
  const id = useId();
  const parent = PathExt.normalize(path.slice(0, path.lastIndexOf('/') + 1));
  const load = useCallback(async () => {
    const listed = (await contents.get(parent, { type: 'directory' })).content as Contents.IModel[];
    return listed.filter(({ type }) => type === 'directory').map(({ path }) => path);
  }, [contents, parent]);
  return (
    <section>
      <label htmlFor={id}>{trans.__('Folder')}</label>
      <input
        id={id}
        className="jp-Agents-input"
        list={`${id}known`}
        placeholder={trans.__('The project’s top folder')}
        autoComplete="off"
        spellCheck={false}
        value={path}
        onChange={event => onPath(event.target.value)}
      />
      <datalist id={`${id}known`}>
        {useLoaded(load)
          .value?.slice(0, 500)
          .map(folder => (
            <option key={folder} value={folder} />
          ))}
      </datalist>
    </section>
  );
}

/** Creates, copies and edits definitions, which the server checks as they are typed. */
import { checkIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useEffect, useRef, useState } from 'react';

import { messageOf, refusedWith } from '../client/errors';
import type { DefinitionSource, DefinitionVerdict } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded } from '../views/loading';
import type { TabProps } from '../views/tabs';
import { type Draft, storedDraft } from './draft';
import { Editor } from './Editor';
import { mayDelete, mayOverwrite, mayTakeName } from './questions';
import { Trial } from './Trial';

const CHECK_AFTER_MS = 250;
const NO_FAULTS: DefinitionVerdict = {
  fault: null,
  line: null,
  obstacle: null,
  barred: null,
  replaces: null
};

/** Without a `name` the view shows a new definition, from the template or as a `copy` of another. */
export type DefinitionArgs = { name?: string; copy?: string };

function unusedName(wanted: string, taken: readonly { name: string }[]): string {
  let name = wanted;
  for (let number = 2; taken.some(each => each.name === name); number++) {
    name = `${wanted}-${number}`;
  }
  return name;
}

export function DefinitionsView({ args: { name, copy }, go }: TabProps<DefinitionArgs>) {
  const { client } = useView();
  const definitions = useValue(client.definitions);
  const [tried, setTried] = useState<{ agent: string; round: number } | null>(null);
  // Otherwise coming back to an agent would send its model another prompt.
  useEffect(() => () => setTried(now => (now?.agent === name ? null : now)), [name]);
  const subject = name === undefined ? `new/${copy ?? ''}` : `file/${name}`;
  const load = useCallback(async () => {
    const from = name ?? copy;
    const [{ text, refusal }, found, all] = await Promise.all([
      client.api.get('/definition-template'),
      from === undefined ? null : client.api.get('/definitions/{name}', { name: from }),
      client.refreshDefinitions()
    ]);
    if (found && name !== undefined) {
      return { source: found, refusal };
    }
    const copied = found?.text.replace(/^(title\s*=\s*"[^"\n]*)"/m, '$1 (copy)"');
    const unused = unusedName(found ? `${found.name}-copy` : 'my-agent', all);
    const source = { name: unused, text: copied ?? text };
    return { source: { ...source, path: null, revision: null, barred: null }, refusal };
  }, [client, name, copy]);
  const loaded = useLoaded(load);
  const mayCreate = !loaded.value?.refusal;

  return (
    <>
      <div className="jp-Agents-bar">
        <div>
          <select
            className="jp-Agents-input"
            aria-label={trans.__('Agent')}
            value={name ?? ''}
            onChange={event => go({ name: event.target.value })}
          >
            {name === undefined && <option value="">{trans.__('New agent')}</option>}
            {name !== undefined && !definitions.some(each => each.name === name) && (
              <option value={name}>{name}</option>
            )}
            {definitions.map(each => (
              <option key={each.name} value={each.name}>
                {`${each.title} · ${each.name}`}
              </option>
            ))}
          </select>
          <Button disabled={!mayCreate} onClick={() => go({})}>
            {trans.__('New')}
          </Button>
          <Button disabled={!mayCreate || name === undefined} onClick={() => go({ copy: name })}>
            {trans.__('Copy')}
          </Button>
        </div>
      </div>
      <Pending of={loaded} />
      {loaded.value && !loaded.stale && (
        <DefinitionForm
          key={subject}
          {...loaded.value}
          subject={subject}
          isNew={name === undefined}
          go={go}
          test={agent => setTried({ agent, round: (tried?.round ?? 0) + 1 })}
        />
      )}
      {tried && tried.agent === name && (
        <Trial key={tried.round} agent={name} onClose={() => setTried(null)} />
      )}
    </>
  );
}

function DefinitionForm(props: {
  source: DefinitionSource;
  refusal: string | null;
  subject: string;
  isNew: boolean;
  go: (args: DefinitionArgs) => void;
  test: (agent: string) => void;
}) {
  const { refusal, subject, isNew, go } = props;
  const { client, commands } = useView();
  const { busy, run } = useActions();
  const [source, setSource] = useState(props.source);
  const [edited, setEdited] = useState(() => storedDraft(subject).get());
  const [reverts, setReverts] = useState(0);
  const draft: Draft = edited ?? source;
  const verdict = useVerdict(draft.name.trim(), draft.text);
  const latest = useRef(draft);
  const edit = (change: Partial<Draft>) => {
    const { name, text, revision } = (latest.current = { ...latest.current, ...change });
    storedDraft(subject).set({ name, text, revision });
    setEdited(latest.current);
  };
  /** Notes what the server holds, and what has been typed on top of that. */
  const settle = (onServer: DefinitionSource, typed: Draft | null) => {
    latest.current = typed ?? onServer;
    storedDraft(subject).set(typed);
    setSource(onServer);
    setEdited(typed);
  };
  const readOnly = refusal !== null || (source.path !== null && source.revision === null);
  const unsaved = !readOnly && (isNew || draft.text !== source.text);

  /** Resolves to null if the person, when asked, would rather not save. */
  const write = async (typed: Draft): Promise<DefinitionSource | null> => {
    const { api } = client;
    const { name, text, revision } = typed;
    const checked = isNew && (await api.post('/definition-check', { body: { name, text } }));
    if (checked && !(await mayTakeName(name, checked))) {
      return null;
    }
    try {
      return await api.put('/definitions/{name}', { name, body: { text, revision } });
    } catch (error) {
      const theirs =
        !isNew && refusedWith(error, 409) && (await api.get('/definitions/{name}', { name }));
      if (!theirs || theirs.revision === revision) {
        throw error;
      }
      const allowed = await mayOverwrite(theirs);
      return allowed ? write({ ...typed, revision: theirs.revision }) : null;
    }
  };
  /** Resolves to the definition's name, if it is saved. What is typed meanwhile stays unsaved. */
  const saved = async (): Promise<string | null> => {
    if (!unsaved) {
      return source.name;
    }
    const sent = latest.current;
    const onServer = await write({ ...sent, name: sent.name.trim() });
    if (!onServer) {
      return null;
    }
    const { name, revision } = onServer;
    const { text } = latest.current;
    const since = text === sent.text ? null : { name, text, revision };
    storedDraft(`file/${name}`).set(since);
    settle(onServer, isNew ? null : since);
    if (isNew) {
      go({ name });
    }
    await client.refreshDefinitions();
    return name;
  };
  const save = () => run(trans.__('Could not save the definition'), saved);
  const test = () =>
    run(trans.__('Could not test the definition'), async () => {
      const agent = await saved();
      if (agent === null) {
        return null;
      }
      const listed = (await client.refreshDefinitions()).find(each => each.name === agent);
      // A program in a terminal is tried by looking at it.
      return listed?.driver === 'terminal'
        ? commands.execute(CommandIDs.create, { agent })
        : props.test(agent);
    });
  const revert = () =>
    run(trans.__('Could not read the definition'), async () => {
      settle(
        isNew ? source : await client.api.get('/definitions/{name}', { name: source.name }),
        null
      );
      setReverts(reverts + 1);
    });
  const remove = () =>
    run(trans.__('Could not delete the definition'), async () => {
      if (await mayDelete(source.name)) {
        await client.api.delete('/definitions/{name}', { name: source.name });
        settle(source, null);
        go({});
      }
    });

  const origin = readOnly
    ? (refusal ?? trans.__('This site provides it. Copy it to make your own.'))
    : (source.path ?? trans.__('Built in. Saving replaces it with your version.'));
  const blocked = busy || !!verdict?.fault || !draft.name.trim();
  return (
    <>
      <div className="jp-Agents-bar">
        <div>
          {isNew && !readOnly ? (
            <label className="jp-Agents-fill jp-Agents-definitionName">
              {trans.__('Name')}
              <input
                className="jp-Agents-input"
                spellCheck={false}
                maxLength={60}
                value={draft.name}
                onChange={event => edit({ name: event.target.value })}
              />
            </label>
          ) : (
            <small className="jp-Agents-line jp-Agents-definitionName" title={origin}>
              {origin}
            </small>
          )}
          {source.revision !== null && !readOnly && (
            <Button onClick={remove}>{trans.__('Delete…')}</Button>
          )}
          {unsaved && edited && <Button onClick={revert}>{trans.__('Revert')}</Button>}
          <Button
            title={trans.__('Start it, and send its model one short prompt')}
            disabled={blocked || (isNew && readOnly)}
            onClick={test}
          >
            {unsaved ? trans.__('Save and Test') : trans.__('Test')}
          </Button>
          <Button primary disabled={blocked || !unsaved} onClick={save}>
            {trans.__('Save')}
          </Button>
        </div>
      </div>
      <Editor
        key={reverts}
        text={draft.text}
        readOnly={readOnly}
        fault={verdict?.line ?? null}
        onText={text => edit({ text })}
        onSave={save}
      />
      <div className="jp-Agents-finding" role="status">
        {verdict && <Finding verdict={verdict} unsaved={unsaved} />}
      </div>
    </>
  );
}

/** The verdict on the text, or on an earlier one while the person types. */
function useVerdict(name: string, text: string): DefinitionVerdict | null {
  const { api, definitions } = useView().client;
  const known = useValue(definitions); // Changes once a missing program is installed.
  const [verdict, setVerdict] = useState<DefinitionVerdict | null>(null);
  useEffect(() => {
    let wanted = true;
    const check = () =>
      api
        .post('/definition-check', { body: { name, text } })
        .catch(error => ({ ...NO_FAULTS, obstacle: messageOf(error) }))
        .then(found => wanted && setVerdict(found));
    const timer = window.setTimeout(check, CHECK_AFTER_MS);
    return () => {
      wanted = false;
      window.clearTimeout(timer);
    };
  }, [api, name, text, known]);
  return verdict;
}

function Finding({ verdict, unsaved }: { verdict: DefinitionVerdict; unsaved: boolean }) {
  const { fault, line } = verdict;
  const obstacle = verdict.barred ?? verdict.obstacle;
  if (fault) {
    return <Callout level="error" text={line ? trans.__('Line %1: %2', line, fault) : fault} />;
  }
  if (obstacle) {
    return <Callout level="warning" text={obstacle} />;
  }
  return (
    <p>
      <Icon icon={checkIcon} />
      {unsaved
        ? trans.__('No problems. Not saved yet.')
        : trans.__('No problems. Running sessions take up changes when they restart.')}
    </p>
  );
}

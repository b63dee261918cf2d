/** Creates, copies and edits definitions, which the server checks as they are typed. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import { checkIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useEffect, useRef, useState } from 'react';

import { Button, Callout, Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { messageOf } from '../common/words';
import { CommandIDs } from '../tokens';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded } from '../views/loading';
import type { TabProps } from '../views/tabs';
import {
  checkText,
  deleteSource,
  readSource,
  readTemplate,
  saveSource,
  type Source,
  type Verdict
} from './api';
import { type Draft, storedDraft } from './draft';
import { Editor } from './Editor';
import type { DefinitionArgs } from './plugin';
import { Trial } from './Trial';

const CHECK_AFTER_MS = 250;

export function DefinitionsView({ args: { name, copy }, go }: TabProps<DefinitionArgs>) {
  const { client, trans } = useView();
  const definitions = useValue(client.definitions);
  const [tried, setTried] = useState<{ agent: string; round: number } | null>(null);
  const subject = name === undefined ? `new/${copy ?? ''}` : `file/${name}`;
  const load = useCallback(async () => {
    const from = name ?? copy;
    const [{ text, refusal }, found] = await Promise.all([
      readTemplate(client.api),
      from === undefined ? null : readSource(client.api, from),
      client.refreshDefinitions()
    ]);
    if (found && name !== undefined) {
      return { source: found, refusal };
    }
    const copied = found?.text.replace(/^(title\s*=\s*"[^"\n]*)"/m, '$1 (copy)"');
    const source = { name: found ? `${found.name}-copy` : 'my-agent', text: copied ?? text };
    return { source: { ...source, path: null, revision: null }, refusal };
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
        <Sheet
          key={subject}
          {...loaded.value}
          subject={subject}
          isNew={name === undefined}
          go={go}
          reload={loaded.reload}
          test={agent => setTried({ agent, round: (tried?.round ?? 0) + 1 })}
        />
      )}
      {tried && tried.agent === name && (
        <Trial key={tried.round} agent={name} onClose={() => setTried(null)} />
      )}
    </>
  );
}

function Sheet(props: {
  source: Source;
  refusal: string | null;
  subject: string;
  isNew: boolean;
  go: (args: DefinitionArgs) => void;
  reload: () => Promise<void>;
  test: (agent: string) => void;
}) {
  const { source, refusal, subject, isNew, go, reload } = props;
  const { client, commands, trans } = useView();
  const { busy, run } = useActions();
  const [edited, setEdited] = useState(() => storedDraft(subject).get());
  const [reverts, setReverts] = useState(0);
  const draft: Draft = edited ?? source;
  const verdict = useVerdict(draft.text);
  const latest = useRef(draft);
  const edit = (next: Draft | null) => {
    latest.current = next ?? source;
    storedDraft(subject).set(next);
    setEdited(next);
  };
  const readOnly = refusal !== null || (source.path !== null && source.revision === null);
  const unsaved = !readOnly && (isNew || draft.text !== source.text);

  /** Resolves to the definition's name. What is typed meanwhile stays unsaved. */
  const saved = async (): Promise<string> => {
    if (!unsaved) {
      return source.name;
    }
    const { name, text, revision } = await saveSource(client.api, {
      ...draft,
      name: draft.name.trim()
    });
    await (isNew ? null : reload());
    const since = latest.current.text === text ? null : { ...latest.current, name, revision };
    storedDraft(`file/${name}`).set(since);
    edit(isNew ? null : since);
    if (isNew) {
      go({ name });
    }
    return name;
  };
  const save = () => run(trans.__('Could not save the definition'), saved);
  const test = () =>
    run(trans.__('Could not test the definition'), async () => {
      const agent = await saved();
      const listed = (await client.refreshDefinitions()).find(each => each.name === agent);
      // A program in a terminal is tried by looking at it.
      return listed?.driver === 'terminal'
        ? commands.execute(CommandIDs.create, { agent })
        : props.test(agent);
    });
  const revert = () =>
    run(trans.__('Could not read the definition'), async () => {
      await reload();
      edit(null);
      setReverts(reverts + 1);
    });
  const remove = () =>
    run(trans.__('Could not delete the definition'), async () => {
      const { button } = await showDialog({
        title: trans.__('Delete “%1”?', source.name),
        body: trans.__('Its file is deleted for good. Its sessions keep their transcripts.'),
        buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: trans.__('Delete') })],
        defaultButton: 0
      });
      if (button.accept) {
        await deleteSource(client.api, source.name);
        edit(null);
        go({});
      }
    });

  const origin = readOnly
    ? (refusal ?? trans.__('This site provides it. Copy it to make your own.'))
    : (source.path ?? trans.__('Built in. Saving replaces it with your version.'));
  const stuck = busy || !!verdict?.fault || !draft.name.trim();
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
                value={draft.name}
                onChange={event => edit({ ...draft, name: event.target.value })}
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
            disabled={stuck || (isNew && readOnly)}
            onClick={test}
          >
            {unsaved ? trans.__('Save and Test') : trans.__('Test')}
          </Button>
          <Button primary disabled={stuck || !unsaved} onClick={save}>
            {trans.__('Save')}
          </Button>
        </div>
      </div>
      <Editor
        key={reverts}
        text={draft.text}
        readOnly={readOnly}
        fault={verdict?.line ?? null}
        onText={text => edit({ ...latest.current, text })}
        onSave={save}
      />
      <div className="jp-Agents-finding" role="status">
        {verdict && <Finding verdict={verdict} unsaved={unsaved} />}
      </div>
    </>
  );
}

/** The verdict on the text, or on an earlier one while the person types. */
function useVerdict(text: string): Verdict | null {
  const { api, definitions } = useView().client;
  const known = useValue(definitions); // It changes when a missing program has been installed.
  const [verdict, setVerdict] = useState<Verdict | null>(null);
  useEffect(() => {
    let wanted = true;
    const check = () =>
      checkText(api, text)
        .catch(error => ({ fault: null, line: null, obstacle: messageOf(error) }))
        .then(found => wanted && setVerdict(found));
    const timer = window.setTimeout(check, CHECK_AFTER_MS);
    return () => {
      wanted = false;
      window.clearTimeout(timer);
    };
  }, [api, text, known]);
  return verdict;
}

function Finding({ verdict, unsaved }: { verdict: Verdict; unsaved: boolean }) {
  const { trans } = useView();
  const { fault, line, obstacle } = verdict;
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

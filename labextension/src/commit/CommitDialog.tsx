/** Shows what a commit would hold, with a message to edit, and makes the commit. */
import { Dialog, Notification } from '@jupyterlab/apputils';
import React, { useCallback, useEffect, useId, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { Commit } from '../client/types';
import { Button, Callout, Progress } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { Paged, PathList } from '../common/PathList';
import { trans } from '../translation';
import { Pending, useLoaded } from '../views/loading';
import { PathName } from '../views/PathName';

/** What was typed and not committed, so that closing the dialog to fix something loses nothing. */
const typed = new Map<string, string>();

interface Props {
  api: Api;
  session: string;
  turn: string | undefined;
  offer: (accept: (() => void) | null) => void;
  close: () => void;
}

export async function showCommitDialog(api: Api, session: string, turn: string | undefined) {
  const dialog: LiveDialog = new LiveDialog(
    turn ? trans.__('Commit This Turn') : trans.__('Commit This Session'),
    <Form
      {...{ api, session, turn }}
      offer={accept => dialog.offer(accept)}
      close={() => dialog.isDisposed || dialog.reject()}
    />,
    [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Commit') })]
  );
  await dialog.launch();
}

function Form({ api, session, turn, offer, close }: Props) {
  const [id, key] = [useId(), `${session}/${turn}`];
  const [whole, setWhole] = useState<string[]>([]);
  const [approve, setApprove] = useState<string[]>([]);
  const [edited, setEdited] = useState(typed.get(key));
  const [committing, setCommitting] = useState(false);
  const [refusal, setRefusal] = useState<string | null>(null);
  const ask = useCallback(
    (more: { preview?: boolean; message?: string }) =>
      api.post('/sessions/{session}/commit', {
        session,
        body: { turns: turn ? [turn] : undefined, whole, approve, ...more }
      }),
    [api, session, turn, whole, approve]
  );
  const loaded = useLoaded(useCallback(() => ask({ preview: true }), [ask]));
  const plan = loaded.value;
  const message = edited ?? plan?.message ?? '';

  const commit = async () => {
    setCommitting(true);
    setRefusal(null);
    try {
      announce(await ask({ message }));
      typed.delete(key);
      close();
    } catch (error) {
      setRefusal(messageOf(error));
      await loaded.reload(); // A hook that failed may have changed the files.
      setCommitting(false);
    }
  };
  const ready = !!plan?.paths.length && !loaded.stale && !committing && !!message.trim();
  const accept = ready && !loaded.error ? () => void commit() : null;
  useEffect(() => offer(accept));

  const tick = (path: string, on: boolean) =>
    setWhole(on ? [...whole, path] : whole.filter(each => each !== path));
  return (
    <div className="jp-Agents-dialog jp-Agents-commit">
      <Pending of={loaded} />
      {!!plan?.unapproved.length && (
        <Unapproved
          programs={plan.unapproved}
          approve={keys => setApprove([...approve, ...keys])}
        />
      )}
      {plan && !plan.unapproved.length && (
        <>
          <Files {...{ plan, whole, tick }} />
          <LeftOut {...{ plan, whole, tick }} />
          {plan.warnings.map(text => (
            <Callout key={text} level="warning" text={text} />
          ))}
        </>
      )}
      {!!plan?.paths.length && (
        <form onSubmit={event => event.preventDefault()}>
          <label htmlFor={id}>{trans.__('Message')}</label>
          <textarea
            id={id}
            className="jp-Agents-input"
            rows={6}
            autoFocus
            value={message}
            readOnly={committing}
            onChange={({ target: { value } }) => {
              typed.set(key, value);
              setEdited(value);
            }}
            onKeyDown={event =>
              event.key === 'Enter' && (event.ctrlKey || event.metaKey) && accept?.()
            }
          />
          <small>{[trans.__('Author: %1', plan.author), ...plan.trailers].join('\n')}</small>
        </form>
      )}
      <div role="alert">
        {committing && !refusal && <Progress>{trans.__('Running git and its hooks…')}</Progress>}
        {refusal && <Callout level="error" text={refusal} />}
      </div>
    </div>
  );
}

function announce({ commit, branch, paths, warnings }: Commit): void {
  const [short, count] = [commit?.slice(0, 7), paths.length];
  const text = branch
    ? trans._n(
        'Committed %1 file as %2 on %3.',
        'Committed %1 files as %2 on %3.',
        count,
        short,
        branch
      )
    : trans._n('Committed %1 file as %2.', 'Committed %1 files as %2.', count, short);
  if (warnings.length > 0) {
    Notification.warning([...warnings, text].join(' '), { autoClose: false });
  } else {
    Notification.success(text, { autoClose: 5000 });
  }
}

/** `whole` has the files that go in as they are now, with anyone's changes. */
interface Choice {
  plan: Commit;
  whole: string[];
  tick: (path: string, on: boolean) => void;
}

function Files({ plan: { files, branch, skipped }, whole, tick }: Choice) {
  const kinds = {
    added: trans.__('Added'),
    modified: trans.__('Modified'),
    deleted: trans.__('Deleted')
  };
  const count = files.length;
  return (
    <section>
      {count === 0 ? (
        <p>
          {trans.__(
            'There is nothing to commit. Changes that are undone or committed already stay out.'
          )}
        </p>
      ) : (
        <h3>
          {branch
            ? trans._n('%1 file, on %2', '%1 files, on %2', count, branch)
            : trans._n('%1 file', '%1 files', count)}
        </h3>
      )}
      <Paged className="jp-Agents-paths" entries={files}>
        {({ path, kind, in_part }) => (
          <li key={path}>
            <span className="jp-Agents-changeLine">
              <span className="jp-Agents-kind" data-kind={kind} role="img" aria-label={kinds[kind]}>
                {kinds[kind][0]}
              </span>
              <PathName path={path} />
            </span>
            {(in_part || whole.includes(path)) && (
              <label
                className="jp-Agents-tick"
                title={trans.__(
                  'It has other changes too, which stay uncommitted unless you tick this'
                )}
              >
                <input
                  type="checkbox"
                  aria-label={trans.__('With the other changes of %1', path)}
                  checked={whole.includes(path)}
                  onChange={event => tick(path, event.target.checked)}
                />
                <small>{trans.__('With other changes')}</small>
              </label>
            )}
          </li>
        )}
      </Paged>
      {skipped.length > 0 && <PathList entries={skipped} />}
    </section>
  );
}

function LeftOut({ plan: { conflicts }, whole, tick }: Choice) {
  return (
    conflicts.length > 0 && (
      <section>
        <h3>{trans.__('Left out, unless you tick the whole file')}</h3>
        <Paged plain className="jp-Agents-paths" entries={conflicts}>
          {({ path, reason }) => (
            <label key={path} className="jp-Agents-tick">
              <input
                type="checkbox"
                checked={whole.includes(path)}
                onChange={event => tick(path, event.target.checked)}
              />
              <span>
                <code>{path}</code> <span className="jp-Agents-muted">{reason}</span>
              </span>
            </label>
          )}
        </Paged>
      </section>
    )
  );
}

function Unapproved(props: { programs: Commit['unapproved']; approve: (keys: string[]) => void }) {
  const { programs, approve } = props;
  return (
    <>
      <Callout
        level="warning"
        text={trans.__(
          'Git would run these as you, outside any sandbox. They were written while an agent was at work.'
        )}
      />
      {programs.map(({ key, file, text }) => (
        <section key={key}>
          <code>{file}</code>
          <pre className="jp-Agents-otherText" tabIndex={0}>
            {text}
          </pre>
        </section>
      ))}
      <div className="jp-Agents-actions">
        <Button onClick={() => approve(programs.map(each => each.key))}>
          {trans.__('Let These Run')}
        </Button>
      </div>
    </>
  );
}

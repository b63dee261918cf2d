/**
 * Everything that has happened in the project or a folder, newest first, for all authors or for
 * one.
 */
import { PathExt } from '@jupyterlab/coreutils';
import React, { useCallback, useEffect, useState } from 'react';

import type { Restore, TimelineEntry } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button } from '../common/controls';
import { useValue } from '../common/hooks';
import { clockLabel, dayLabel, filesLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded, useRevision } from '../views/loading';
import { PathName } from '../views/PathName';
import { undoRestore } from './actions';
import { AuthorMark, Doubt } from './AuthorMark';
import { CheckpointActions, Entry } from './Entry';
import { authorLabel } from './words';

const AT_A_TIME = 50;

export function Timeline({ folder }: { folder?: string }) {
  const { client } = useView();
  const { api } = client;
  const [author, setAuthor] = useState('');
  const [limit, setLimit] = useState(AT_A_TIME);
  const loaded = useLoaded(
    useCallback(async () => {
      const [page, { restores }] = await Promise.all([
        api.get('/history/timeline', { author: author || undefined, limit, folder }),
        api.get('/history/restores', { limit })
      ]);
      return { ...page, restores: new Map(restores.map(restore => [restore.id, restore])) };
    }, [api, author, limit, folder]),
    useRevision()
  );
  const { entries, next, restores } = loaded.value ?? {};
  const days = new Map<string, TimelineEntry[]>();
  for (const entry of entries ?? []) {
    const day = dayLabel(entry.time);
    (days.get(day) ?? days.set(day, []).get(day))?.push(entry);
  }
  return (
    <>
      <AuthorFilter entries={entries} value={author} onChange={setAuthor} />
      <Pending of={loaded} />
      {entries?.length === 0 && (
        <div className="jp-Agents-empty">
          <h3>{trans.__('Nothing yet')}</h3>
          <p>{trans.__('Save a file or prompt an agent, and it appears here.')}</p>
        </div>
      )}
      {[...days].map(([day, ofDay]) => (
        <section key={day}>
          <h3 className="jp-Agents-heading">{day}</h3>
          <ul>
            {ofDay.map(entry => (
              <TimelineRow
                key={entry.id}
                {...{ entry, folder }}
                restore={restores?.get(entry.id)}
              />
            ))}
          </ul>
        </section>
      ))}
      {next && <Button onClick={() => setLimit(limit * 2)}>{trans.__('Load Older')}</Button>}
    </>
  );
}

/** Offers every session, and each person who has appeared in the timeline so far. */
function AuthorFilter(props: {
  entries?: TimelineEntry[];
  value: string;
  onChange: (author: string) => void;
}) {
  const { entries, value, onChange } = props;
  const { client } = useView();
  const sessions = [...useValue(client.sessions).values()];
  const [people, setPeople] = useState<ReadonlyMap<string, string>>(new Map());
  useEffect(() => {
    const seen = (entries ?? []).flatMap(({ author: { kind, username, name } }) =>
      kind === 'person' && username ? [[username, name ?? username] as const] : []
    );
    setPeople(known => new Map([...known, ...seen]));
  }, [entries]);
  return (
    <select
      className="jp-Agents-input"
      aria-label={trans.__('Author')}
      value={value}
      onChange={event => onChange(event.target.value)}
    >
      <option value="">{trans.__('All authors')}</option>
      <option value="unknown">{trans.__('Unknown author')}</option>
      <optgroup label={trans.__('People')}>
        <option value="person">{trans.__('All people')}</option>
        {[...people].map(([username, name]) => (
          <option key={username} value={`user:${username}`}>
            {name}
          </option>
        ))}
      </optgroup>
      <optgroup label={trans.__('Agents')}>
        <option value="agent">{trans.__('All agents')}</option>
        {sessions.map(({ id, title }) => (
          <option key={id} value={`session:${id}`}>
            {title}
          </option>
        ))}
      </optgroup>
    </select>
  );
}

function TimelineRow(props: { entry: TimelineEntry; restore?: Restore; folder?: string }) {
  const { entry, restore, folder } = props;
  const view = useView();
  const { client, commands } = view;
  const { run } = useActions();
  const { kind, author, paths, count, time, checkpoint } = entry;
  const session = useValue(client.sessions).get(author.session ?? '');
  const names = paths.map(path => PathExt.basename(path)).join(', ');
  const title = {
    checkpoint: entry.label ? trans.__('Checkpoint: %1', entry.label) : trans.__('Checkpoint'),
    restore: entry.label,
    turn: names || entry.label,
    save: names,
    unknown: names
  }[kind];
  const redo = restore?.kind === 'resolve' || (restore?.kind === 'undo' && !!restore.turns.length);
  return (
    <Entry
      mark={<AuthorMark author={author} />}
      title={title}
      details={[
        clockLabel(time),
        authorLabel(author),
        count > 1 && filesLabel(count),
        restore?.undone && trans.__('undone'),
        kind === 'turn' && session?.title
      ]}
    >
      {kind === 'turn' && (
        <p className="jp-Agents-muted">
          {author.name && trans.__('Asked by %1', author.name)} <Doubt author={author} />
        </p>
      )}
      {paths.map(path => (
        <button
          key={path}
          type="button"
          className="jp-Agents-choice"
          aria-label={trans.__('Versions of %1', path)}
          onClick={() => void commands.execute(CommandIDs.fileHistory, { path })}
        >
          <PathName path={path} />
        </button>
      ))}
      {count > paths.length && <small>{trans.__('and %1 more', count - paths.length)}</small>}
      <CheckpointActions
        label={kind === 'checkpoint' ? trans.__('Restore…') : trans.__('Restore to Before…')}
        {...{ checkpoint, time }}
        folder={folder ?? entry.cwd}
        only={!!folder}
      >
        {session && (
          <Button
            onClick={() =>
              void commands.execute(CommandIDs.review, { session: session.id, turn: author.turn })
            }
          >
            {trans.__('Review')}
          </Button>
        )}
        {kind === 'restore' && !restore?.undone && (
          <Button
            needs="editor"
            onClick={() => run(trans.__('Could not undo'), () => undoRestore(view, entry.id, redo))}
          >
            {redo ? trans.__('Redo') : trans.__('Undo')}
          </Button>
        )}
      </CheckpointActions>
    </Entry>
  );
}

/** The project's notes, with a search, a way to add one, and the switch for memory as a whole. */
import React, { useCallback, useEffect, useRef, useState } from 'react';

import type { Api } from '../client/api';
import { nullOn } from '../client/errors';
import { useMayEdit } from '../client/role';
import type { Note } from '../client/types';
import { Button, Callout, Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { memoryIcon } from '../common/icons';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useLoaded, useRevision } from '../views/loading';
import { NEW, useDrafts } from './drafts';
import { NoteEditor } from './NoteEditor';
import { NoteView } from './NoteView';

const PAGE = 100;
const noFile = () => false;

/** A note that is being edited stays listed, whatever the search, unless it was deleted (`gone`). */
async function load(api: Api, query: string, limit: number, editing: { current: string[] }) {
  const found = await api.get('/memory', { query, limit });
  const unlisted = editing.current.filter(id => !found.notes.some(note => note.id === id));
  const read = await Promise.all(
    unlisted.map(note => api.get('/memory/notes/{note}', { note }).catch(nullOn(404)))
  );
  const notes = [...read.filter(note => note !== null), ...found.notes];
  return { ...found, notes, gone: unlisted.filter((_, at) => !read[at]) };
}

export function MemoryView() {
  const { client, visible } = useView();
  const { api } = client;
  const mayEdit = useMayEdit();
  const search = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const { drafts, put, drop } = useDrafts();
  const adding = drafts.some(({ id }) => id === NEW);
  const editing = useRef<string[]>([]);
  useEffect(() => void (editing.current = drafts.map(({ id }) => id).filter(id => id !== NEW)));

  // Agents' notes come with their turns, and go with their sessions.
  const sessions = [...useValue(client.sessions).values()];
  const work = useValue(visible) && sessions.map(session => session.updated).join();
  const loaded = useLoaded(
    useCallback(() => load(api, query, limit, editing), [api, query, limit]),
    `${useRevision(noFile)} ${work}`
  );
  const { enabled = true, notes, more, gone = [] } = loaded.value ?? {};

  const change = async (failure: string, action: Promise<void>) => {
    const done = await attempt(failure, action);
    await loaded.reload();
    return done;
  };
  const editor = (id: string, note?: Note) => {
    const draft = drafts.find(each => each.id === id);
    const close = () => {
      drop(id);
      if (!note) {
        search.current?.focus();
      }
    };
    return (
      draft && (
        <NoteEditor
          key={id}
          {...{ draft, note }}
          onDraft={put}
          onClose={close}
          reload={loaded.reload}
        />
      )
    );
  };

  return (
    <>
      <div className="jp-Agents-bar jp-Agents-memoryBar">
        <div>
          <input
            ref={search}
            type="search"
            className="jp-Agents-input"
            maxLength={1000}
            aria-label={trans.__('Search notes')}
            placeholder={trans.__('Search notes')}
            value={query}
            onChange={event => setQuery(event.target.value)}
          />
          <Button
            needs="editor"
            disabled={!enabled || adding}
            onClick={() => put({ id: NEW, text: '', revision: 0 })}
          >
            {trans.__('Add Note')}
          </Button>
          <label>
            <input
              type="checkbox"
              checked={enabled}
              disabled={!mayEdit || !loaded.value}
              onChange={({ target: { checked } }) =>
                void change(
                  trans.__('Could not switch memory'),
                  api.patch('/memory', { body: { enabled: checked } })
                )
              }
            />
            {trans.__('Use memory')}
          </label>
        </div>
      </div>
      <div className="jp-Agents-memory">
        {!enabled && (
          <Callout
            level="info"
            text={trans.__('Memory is off. Agents are given no notes, and no new ones are kept.')}
          />
        )}
        {[NEW, ...gone].map(id => editor(id))}
        <Pending of={loaded} />
        {notes?.length === 0 && drafts.length === 0 && (
          <div className="jp-Agents-empty">
            <Icon icon={memoryIcon} />
            <h3>{query ? trans.__('No note matches') : trans.__('No notes yet')}</h3>
            <p>
              {trans.__(
                'Each background task leaves its conclusion here, and you and the agents can add notes. Later sessions are given those that bear on their prompts.'
              )}
            </p>
          </div>
        )}
        <ul aria-label={trans.__('Notes')}>
          {notes?.map(note => (
            <NoteView
              key={note.id}
              note={note}
              onEdit={() => put({ id: note.id, text: note.text, revision: note.revision })}
              erase={async () => {
                const deleting = api.delete('/memory/notes/{note}', { note: note.id });
                if (await change(trans.__('Could not delete the note'), deleting)) {
                  drop(note.id);
                }
                search.current?.focus();
              }}
            >
              {editor(note.id, note)}
            </NoteView>
          ))}
        </ul>
        {more && <Button onClick={() => setLimit(limit + PAGE)}>{trans.__('Show More')}</Button>}
      </div>
    </>
  );
}

/** The project's notes, with a search, a way to add one, and the switch for memory as a whole. */
import React, { useCallback, useRef, useState } from 'react';

import { Button, Callout, Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { memoryIcon } from '../common/icons';
import { attempt } from '../common/report';
import { useMayEdit } from '../people/role';
import { useView } from '../views/context';
import { Pending, useLoaded, useRevision } from '../views/loading';
import { addNote, deleteNote, editNote, findNotes, switchMemory } from './api';
import { NoteEditor, NoteView } from './NoteView';

const PAGE = 100;
const noFile = () => false;

export function MemoryView() {
  const { client, visible, trans } = useView();
  const { api } = client;
  const mayEdit = useMayEdit();
  const search = useRef<HTMLInputElement>(null);
  const [query, setQuery] = useState('');
  const [limit, setLimit] = useState(PAGE);
  const [adding, setAdding] = useState(false);

  // Agents' notes come with their turns, and go with their sessions.
  const sessions = [...useValue(client.sessions).values()];
  const work = useValue(visible) && sessions.map(session => session.updated).join();
  const loaded = useLoaded(
    useCallback(() => findNotes(api, query, limit), [api, query, limit]),
    `${useRevision(noFile)} ${work}`
  );
  const { enabled = true, notes, more } = loaded.value ?? {};

  const change = async (failure: string, action: Promise<void>) => {
    const done = await attempt(failure, action);
    await loaded.reload();
    return done;
  };
  const stopAdding = () => {
    setAdding(false);
    search.current?.focus();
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
          <Button needs="editor" disabled={!enabled || adding} onClick={() => setAdding(true)}>
            {trans.__('Add Note')}
          </Button>
          <label>
            <input
              type="checkbox"
              checked={enabled}
              disabled={!mayEdit || !loaded.value}
              onChange={({ target: { checked } }) =>
                void change(trans.__('Could not switch memory'), switchMemory(api, checked))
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
        {adding && (
          <NoteEditor
            text=""
            onClose={stopAdding}
            save={text => change(trans.__('Could not add the note'), addNote(api, text))}
          />
        )}
        <Pending of={loaded} />
        {notes?.length === 0 && !adding && (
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
              save={text =>
                change(trans.__('Could not save the note'), editNote(api, note.id, text))
              }
              erase={async () => {
                await change(trans.__('Could not delete the note'), deleteNote(api, note.id));
                search.current?.focus();
              }}
            />
          ))}
        </ul>
        {more && <Button onClick={() => setLimit(limit + PAGE)}>{trans.__('Show More')}</Button>}
      </div>
    </>
  );
}

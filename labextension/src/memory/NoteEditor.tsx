/** Edits a note, and offers ways to keep both texts when someone else has changed it meanwhile. */
import React, { useLayoutEffect, useRef, useState } from 'react';

import { messageOf } from '../client/errors';
import type { Note } from '../client/types';
import { Button, Callout } from '../common/controls';
import { trans } from '../translation';
import { useView } from '../views/context';
import { type Draft, NEW } from './drafts';

const MAX_NOTE = 4000;

export function NoteEditor(props: {
  draft: Draft;
  /** The note as the server now has it. Missing for a new note, or one that has been deleted. */
  note?: Note;
  onDraft: (draft: Draft) => void;
  onClose: () => void;
  reload: () => Promise<void>;
}) {
  const { draft, note, onClose } = props;
  const { text } = draft;
  const { client } = useView();
  const [saving, setSaving] = useState(false);
  const [error, setError] = useState<{ text: string; revision?: number } | null>(null);
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    const end = field.current?.value.length ?? 0;
    field.current?.setSelectionRange(end, end);
  }, []);
  const over = [...text.trim()].length - MAX_NOTE;
  const ready = text.trim() !== '' && over <= 0 && !saving;
  const overtaken = note && note.revision !== draft.revision && !saving;
  const deleted = !note && draft.id !== NEW;

  const store = async (work: Promise<Note>) => {
    setSaving(true);
    setError(null);
    const saved = await work.then(
      () => true,
      failure => {
        setError({ text: messageOf(failure), revision: note?.revision });
        return false;
      }
    );
    await props.reload();
    setSaving(false);
    if (saved) {
      onClose();
    }
  };
  const add = () => store(client.api.post('/memory/notes', { body: { text } }));
  const replace = ({ id, revision }: Note) =>
    store(client.api.patch('/memory/notes/{note}', { note: id, body: { text, revision } }));
  const save = () => (note && !overtaken ? replace(note) : add());
  const label = overtaken
    ? trans.__('Keep Both')
    : deleted
      ? trans.__('Save as New Note')
      : trans.__('Save');

  return (
    <div className="jp-Agents-noteEditor">
      <div role="alert">
        {overtaken && (
          <>
            <Callout
              level="warning"
              text={trans.__(
                '%1 changed this note while you were editing it. Keep yours as a second note, or work their text into yours and replace it.',
                (note.edited_by ?? note.author).name
              )}
            />
            <p className="jp-Agents-otherText">{note.text}</p>
          </>
        )}
        {deleted && (
          <Callout level="warning" text={trans.__('This note was deleted while you edited it.')} />
        )}
        {/* If the note has changed or gone since, that was the cause. */}
        {error && error.revision === note?.revision && <Callout level="error" text={error.text} />}
      </div>
      <textarea
        ref={field}
        autoFocus
        rows={5}
        className="jp-Agents-input"
        aria-label={trans.__('Note')}
        placeholder={trans.__('Something that later sessions should know')}
        value={text}
        readOnly={saving}
        onChange={event => props.onDraft({ ...draft, text: event.target.value })}
        onKeyDown={({ key, ctrlKey, metaKey }) => {
          if (key === 'Enter' && (ctrlKey || metaKey) && ready) {
            void save();
          } else if (key === 'Escape' && text === (note?.text ?? '')) {
            onClose(); // Once something is typed, only Cancel closes.
          }
        }}
      />
      <div className="jp-Agents-actions">
        <Button primary disabled={!ready} onClick={() => void save()}>
          {label}
        </Button>
        {overtaken && (
          <Button disabled={!ready} onClick={() => void replace(note)}>
            {trans.__('Replace Theirs')}
          </Button>
        )}
        <Button onClick={onClose}>{trans.__('Cancel')}</Button>
        <small role="status">
          {over > 0 && trans._n('%1 character too long', '%1 characters too long', over)}
        </small>
      </div>
    </div>
  );
}

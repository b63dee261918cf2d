/** One note, as the plain text that agents get, and its editor. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import { Time } from '@jupyterlab/coreutils';
import { deleteIcon, editIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { Reply } from '../client/types';
import { Button, IconButton } from '../common/controls';
import { attempt } from '../common/report';
import { CommandIDs } from '../tokens';
import { useView } from '../views/context';

const MAX_NOTE = 4000;

type Save = (text: string) => Promise<boolean>;

export function NoteView(props: {
  note: Reply<'/memory'>['notes'][number];
  save: Save;
  erase: () => Promise<void>;
}) {
  const { note, save, erase } = props;
  const { commands, trans } = useView();
  const [editing, setEditing] = useState<boolean>();
  const origin = [
    {
      task: trans.__('Task by %1', note.agent_title),
      agent: note.agent_title,
      person: note.author.name
    }[note.kind],
    note.edited_by && trans.__('edited by %1', note.edited_by.name),
    Time.formatHuman(note.time, 'short')
  ];
  const open = () => commands.execute(CommandIDs.open, { id: note.session });
  const confirmErase = async () => {
    const { button } = await showDialog({
      title: trans.__('Delete this note?'),
      body: trans.__('It is erased for everyone, for good.'),
      buttons: [Dialog.cancelButton(), Dialog.warnButton({ label: trans.__('Delete') })],
      defaultButton: 0
    });
    if (button.accept) {
      await erase();
    }
  };

  return (
    <li className="jp-Agents-note">
      <header>
        <small className="jp-Agents-line">{origin.filter(Boolean).join(' · ')}</small>
        {note.session && (
          <Button onClick={() => void attempt(trans.__('Could not open the session'), open())}>
            {trans.__('Open Session')}
          </Button>
        )}
        {!editing && (
          <IconButton
            needs="editor"
            icon={editIcon}
            label={trans.__('Edit')}
            autoFocus={editing === false}
            onClick={() => setEditing(true)}
          />
        )}
        <IconButton
          needs="editor"
          icon={deleteIcon}
          label={trans.__('Delete')}
          onClick={() => void confirmErase()}
        />
      </header>
      {editing ? (
        <NoteEditor text={note.text} save={save} onClose={() => setEditing(false)} />
      ) : (
        <p>{note.text}</p>
      )}
    </li>
  );
}

export function NoteEditor(props: { text: string; save: Save; onClose: () => void }) {
  const { trans } = useView();
  const [text, setText] = useState(props.text);
  const [saving, setSaving] = useState(false);
  const over = [...text.trim()].length - MAX_NOTE;
  const ready = text.trim() !== '' && over <= 0 && !saving;
  const save = async () => {
    setSaving(true);
    if (await props.save(text)) {
      props.onClose();
    }
    setSaving(false);
  };
  return (
    <div className="jp-Agents-noteEditor">
      <textarea
        autoFocus
        rows={5}
        className="jp-Agents-input"
        aria-label={trans.__('Note')}
        placeholder={trans.__('Something that later sessions should know')}
        value={text}
        onChange={event => setText(event.target.value)}
        onKeyDown={({ key, ctrlKey, metaKey }) => {
          if (key === 'Enter' && (ctrlKey || metaKey) && ready) {
            void save();
          } else if (key === 'Escape' && text === props.text) {
            props.onClose(); // With something typed, that takes Cancel.
          }
        }}
      />
      <div className="jp-Agents-actions">
        <Button primary disabled={!ready} onClick={() => void save()}>
          {trans.__('Save')}
        </Button>
        <Button onClick={props.onClose}>{trans.__('Cancel')}</Button>
        <small role="status">
          {over > 0 && trans._n('%1 character too long', '%1 characters too long', over)}
        </small>
      </div>
    </div>
  );
}

/** One note, as the plain text that agents get. */
import { Time } from '@jupyterlab/coreutils';
import { deleteIcon, editIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useState } from 'react';

import type { Note } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, IconButton } from '../common/controls';
import { agrees } from '../common/dialog';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { useView } from '../views/context';

export function NoteView(props: {
  note: Note;
  onEdit: () => void;
  erase: () => Promise<void>;
  /** The note's editor, while that is open. */
  children: ReactNode;
}) {
  const { note, erase, children: editor } = props;
  const { commands } = useView();
  const [opened, setOpened] = useState(false);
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
    const warning = trans.__('It is erased for everyone, for good.');
    if (await agrees(trans.__('Delete this note?'), warning, trans.__('Delete'))) {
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
        {!editor && (
          <IconButton
            needs="editor"
            icon={editIcon}
            label={trans.__('Edit')}
            autoFocus={opened}
            onClick={() => {
              setOpened(true);
              props.onEdit();
            }}
          />
        )}
        <IconButton
          needs="editor"
          icon={deleteIcon}
          label={trans.__('Delete')}
          onClick={() => void confirmErase()}
        />
      </header>
      {editor ?? <p>{note.text}</p>}
    </li>
  );
}

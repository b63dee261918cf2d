/** The prompts that wait their turn. Anyone can edit one, withdraw it or send it now. */
import { closeIcon, editIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { Session } from '../client/types';
import { Button, IconButton } from '../common/controls';
import { useSession } from '../common/hooks';
import { sendIcon } from '../common/icons';
import { attempt } from '../common/report';
import { useChat } from './context';
import { TextBox } from './TextBox';

export function Queue() {
  const { id, client, trans } = useChat();
  const queue = useSession(client, id)?.queue ?? [];
  return (
    queue.length > 0 && (
      <ol className="jp-Agents-queue" aria-label={trans.__('Queued prompts')}>
        {queue.map(entry => (
          <Queued key={entry.turn} entry={entry} />
        ))}
      </ol>
    )
  );
}

function Queued({ entry: { turn, text, author } }: { entry: Session['queue'][number] }) {
  const { id, client, focusPrompt, trans } = useChat();
  const { api } = client;
  const [edited, setEdited] = useState<string | null>(null);

  const act = (failure: string, action: Promise<unknown>) =>
    void attempt(failure, action).then(done => done && close());
  const close = () => {
    setEdited(null);
    focusPrompt();
  };

  if (edited !== null) {
    const save = () => {
      if (edited.trim()) {
        act(trans.__('Could not edit the prompt'), api.editQueued(id, turn, edited));
      }
    };
    return (
      <li data-editing>
        <TextBox
          autoFocus
          aria-label={trans.__('Queued prompt')}
          value={edited}
          onText={setEdited}
          onEnter={save}
          onEscape={close}
        />
        <div className="jp-Agents-actions">
          <Button primary disabled={!edited.trim()} onClick={save}>
            {trans.__('Save')}
          </Button>
          <Button onClick={close}>{trans.__('Cancel')}</Button>
        </div>
      </li>
    );
  }
  return (
    <li>
      <div>
        <small className="jp-Agents-line">{trans.__('Queued by %1', author.name)}</small>
        <p>{text.slice(0, 500)}</p>
      </div>
      <IconButton
        needs="editor"
        icon={editIcon}
        label={trans.__('Edit')}
        onClick={() => setEdited(text)}
      />
      <IconButton
        needs="editor"
        icon={closeIcon}
        label={trans.__('Withdraw')}
        onClick={() => act(trans.__('Could not withdraw the prompt'), api.withdrawQueued(id, turn))}
      />
      <IconButton
        needs="editor"
        icon={sendIcon}
        label={trans.__('Send now')}
        onClick={() => act(trans.__('Could not send the prompt'), api.sendQueued(id, turn))}
      />
    </li>
  );
}

/** The prompts that wait their turn. Anyone can edit one, withdraw it or send it now. */
import { closeIcon, editIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { useMayEdit } from '../client/role';
import type { Queued } from '../client/types';
import { IconButton } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { sendIcon } from '../common/icons';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { draftsOf } from '../panels/drafts';
import { trans } from '../translation';
import { QueuedEditor } from './QueuedEditor';

export function Queue() {
  const { id, client } = useChat();
  const queue = useSession(client, id)?.queue ?? [];
  return (
    queue.length > 0 && (
      <ol className="jp-Agents-queue" aria-label={trans.__('Queued prompts')}>
        {queue.map((entry, at) => (
          <Entry key={entry.turn} entry={entry} place={at + 1} of={queue.length} />
        ))}
      </ol>
    )
  );
}

function Entry({ entry, place, of }: { entry: Queued; place: number; of: number }) {
  const { turn, text, author, editors, held } = entry;
  const { id, client, focusPrompt } = useChat();
  const { api } = client;
  const [asked, setAsked] = useState(false);
  const mayEdit = useMayEdit();
  const box = `queued:${turn}` as const;
  const drafts = draftsOf(id);

  if (useValue(drafts.all)[box] && mayEdit) {
    return (
      <li data-editing>
        <QueuedEditor entry={entry} focus={asked} />
      </li>
    );
  }
  const edit = () => {
    setAsked(true);
    drafts.set(box, { text, base: text });
  };
  const act = (failure: string, action: Promise<unknown>) => {
    focusPrompt();
    return attempt(failure, action);
  };
  const names = editors.map(editor => editor.name).join(', ');
  const about = [
    of > 1 && trans.__('%1 of %2', place, of),
    names && trans._n('%2 is editing it', '%2 are editing it', editors.length, names),
    held && trans.__('Held'),
    trans.__('Queued by %1', author.name)
  ];
  return (
    <li>
      <div>
        <small className="jp-Agents-line">{about.filter(Boolean).join(' · ')}</small>
        <p>{text.slice(0, 500)}</p>
      </div>
      <IconButton needs="editor" icon={editIcon} label={trans.__('Edit')} onClick={edit} />
      <IconButton
        needs="editor"
        icon={closeIcon}
        label={trans.__('Withdraw')}
        onClick={() =>
          act(
            trans.__('Could not withdraw the prompt'),
            api.delete('/sessions/{session}/turns/{turn}', { session: id, turn })
          )
        }
      />
      <IconButton
        needs="editor"
        icon={sendIcon}
        label={trans.__('Send now')}
        onClick={() =>
          act(
            trans.__('Could not send the prompt'),
            api.post('/sessions/{session}/turns/{turn}/send', { session: id, turn })
          )
        }
      />
    </li>
  );
}

/** Edits a queued prompt. The server does not send the prompt while this editor is open. */
import React, { useEffect, useRef } from 'react';

import type { Queued } from '../client/types';
import { Button, Callout } from '../common/controls';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { draftsOf, useDraft } from '../panels/drafts';
import { trans } from '../translation';
import { TextBox } from './TextBox';

const QUOTED = 500;

/** @param focus Whether the person has just pressed Edit, rather than come back to a draft. */
export function QueuedEditor({ entry, focus }: { entry: Queued; focus: boolean }) {
  const { id, client, focusPrompt } = useChat();
  const { turn } = entry;
  const box = `queued:${turn}` as const;
  const drafts = draftsOf(id);
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useDraft(id, box, field);
  useWaitFor(turn);
  useEffect(() => {
    if (focus && field.current) {
      field.current.focus();
      field.current.selectionStart = field.current.value.length;
      field.current.closest('li')?.scrollIntoView({ block: 'nearest' });
    }
  }, [focus]);

  const overtaken = entry.text !== drafts.get(box)?.base && entry.text !== text;
  const cancel = () => {
    focusPrompt();
    drafts.set(box, null);
  };
  const save = async () => {
    focusPrompt();
    const saving = client.api.patch('/sessions/{session}/turns/{turn}', {
      session: id,
      turn,
      body: { text }
    });
    if (await attempt(trans.__('Could not edit the prompt'), saving)) {
      const now = drafts.get(box)?.text ?? text;
      drafts.set(box, now === text ? null : { text: now, base: text });
    }
  };
  return (
    <>
      <TextBox
        ref={field}
        aria-label={trans.__('Queued prompt')}
        value={text}
        onText={setText}
        onEnter={() => void (text.trim() && !overtaken && save())}
        onEscape={cancel}
      />
      <div role="status">
        {overtaken && (
          <Callout
            level="warning"
            text={trans.__(
              '%1 has changed it meanwhile, to: %2',
              entry.author.name,
              entry.text.slice(0, QUOTED)
            )}
          />
        )}
      </div>
      <div className="jp-Agents-actions">
        <Button primary disabled={!text.trim()} onClick={save}>
          {overtaken ? trans.__('Replace') : trans.__('Save')}
        </Button>
        <Button onClick={cancel}>{trans.__('Cancel')}</Button>
        <small>{trans.__('It waits for you.')}</small>
      </div>
    </>
  );
}

/** Tells the server that the prompt is open here, again after each reconnection. */
function useWaitFor(turn: string): void {
  const { id: session, client } = useChat();
  const { socket } = client;
  useEffect(() => {
    const announce = () => socket.send({ editing: { session, turn, state: 'open' } });
    const unsubscribe = socket.state.subscribe(announce);
    announce();
    return () => {
      unsubscribe();
      const state = draftsOf(session).get(`queued:${turn}`) ? 'left' : 'finished';
      socket.send({ editing: { session, turn, state } });
    };
  }, [socket, session, turn]);
}

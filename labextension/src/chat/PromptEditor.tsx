/** Edits an earlier prompt. Sending it rewinds the conversation to just before that prompt. */
import React, { useEffect, useRef } from 'react';

import type { EventOf } from '../client/types';
import { Button, Callout } from '../common/controls';
import { useSession } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { draftsOf, useDraft } from '../panels/drafts';
import { prompted } from '../panels/prompted';
import { trans } from '../translation';
import { HIDDEN, isMasked } from './masked';
import { rewindTo } from './rewinding';
import { TextBox } from './TextBox';

interface Props {
  event: EventOf<'prompt'>;
  /** Whether the person has just pressed Edit, rather than come back to a draft. */
  focus: boolean;
  /** Told when the server begins to rewind, and when it is done. */
  onRewinding: (rewinding: boolean) => void;
}

export function PromptEditor({ event, focus, onRewinding }: Props) {
  const chat = useChat();
  const { id, client, pointers, focusPrompt } = chat;
  const turn = event.turn ?? '';
  const box = `edit:${turn}` as const;
  const drafts = draftsOf(id);
  const field = useRef<HTMLTextAreaElement>(null);
  const asking = useRef(false);
  const [text, setText] = useDraft(id, box, field);
  const running = !!useSession(client, id)?.running;
  useEffect(() => {
    if (focus && field.current) {
      field.current.focus();
      field.current.selectionStart = field.current.value.length;
    }
  }, [focus]);

  const close = () => {
    focusPrompt();
    drafts.set(box, null);
  };
  const rewind = async (send: boolean) => {
    if (asking.current) {
      return;
    }
    asking.current = true;
    let taken: string | undefined;
    const takeText = () => {
      taken = drafts.get(box)?.text ?? text; // Keys may have come while the preview loaded.
      onRewinding(true);
      close();
      return taken;
    };
    const work = async () => {
      if (running) {
        await client.api.act(id, 'interrupt');
      }
      await rewindTo(chat, turn, send, takeText);
    };
    const done = await attempt(trans.__('Could not rewind'), work());
    if (taken && !(done && send)) {
      drafts.putBack(done ? 'prompt' : box, taken);
    }
    if (taken && done && send) {
      prompted.emit(id);
    }
    if (done && !send) {
      pointers.add(id, event.context ?? []);
    }
    onRewinding(false);
    asking.current = false;
  };
  return (
    <div className="jp-Agents-promptEditor">
      <TextBox
        ref={field}
        aria-label={trans.__('Earlier prompt')}
        value={text}
        onText={setText}
        onEnter={() => void (text.trim() && rewind(true))}
        onEscape={() => (text === event.text ? close() : focusPrompt())}
      />
      {isMasked(text, event.context ?? []) && (
        <Callout
          level="warning"
          text={trans.__('A secret here reads %1, which is all that the agent would get.', HIDDEN)}
        />
      )}
      <div className="jp-Agents-actions">
        <Button primary disabled={!text.trim()} onClick={() => rewind(true)}>
          {running ? trans.__('Interrupt and Send…') : trans.__('Send…')}
        </Button>
        <Button
          title={trans.__('Go back, and put this text in the prompt box')}
          onClick={() => rewind(false)}
        >
          {running ? trans.__('Interrupt and Rewind…') : trans.__('Rewind Only…')}
        </Button>
        <Button onClick={close}>{trans.__('Cancel')}</Button>
      </div>
    </div>
  );
}

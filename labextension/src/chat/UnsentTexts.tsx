/** Replaces a text box that vanished while it had text or the focus, so that no typing is lost. */
import { Clipboard } from '@jupyterlab/apputils';
import React, { useEffect, useId, useRef } from 'react';

import { useMayEdit } from '../client/role';
import type { Session } from '../client/types';
import { Button } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { useChat } from '../panels/context';
import { type Box, draftsOf, useDraft } from '../panels/drafts';
import { trans } from '../translation';
import { isRewound } from './rewinding';
import { TextBox } from './TextBox';

function boxesOf({ queue, requests, capabilities }: Session): Box[] {
  return [
    ...(capabilities.terminal ? [] : ['prompt' as const]),
    ...queue.map(({ turn }) => `queued:${turn}` as const),
    ...requests.map(({ request }) => `request:${request}` as const)
  ];
}

export function UnsentTexts() {
  const { id, client } = useChat();
  const session = useSession(client, id);
  const mayEdit = useMayEdit();
  const boxes = session && mayEdit ? boxesOf(session) : [];
  const typedIn = Object.keys(useValue(draftsOf(id).all)) as Box[];

  const cause = (box: Box): string => {
    if (!session) {
      return trans.__('This session was deleted.');
    } else if (!mayEdit) {
      return trans.__('You are now a viewer.');
    } else if (box.startsWith('edit:')) {
      return trans.__('The prompt that you were editing has been rewound.');
    }
    return box.startsWith('queued:')
      ? trans.__('The prompt that you were editing was sent or withdrawn.')
      : trans.__('That question no longer needs your answer.');
  };
  const inTranscript = (box: Box) =>
    box.startsWith('edit:') && session && mayEdit && !isRewound(session, box.slice('edit:'.length));
  return typedIn
    .filter(box => !boxes.includes(box) && !inTranscript(box))
    .map(box => (
      <UnsentText key={box} box={box} cause={cause(box)} movable={boxes.includes('prompt')} />
    ));
}

function UnsentText({ box, cause, movable }: { box: Box; cause: string; movable: boolean }) {
  const { id, focusPrompt } = useChat();
  const name = useId();
  const field = useRef<HTMLTextAreaElement>(null);
  const [text, setText] = useDraft(id, box, field);
  const drafts = draftsOf(id);
  const dropIfEmpty = () => {
    if (!drafts.get(box)?.text && document.activeElement !== field.current) {
      drafts.set(box, null);
    }
  };
  useEffect(dropIfEmpty, [drafts, box]);

  const discard = () => {
    focusPrompt();
    drafts.set(box, null);
  };
  // Enter was meant for the box that has gone, so here Enter only moves the text.
  const move = () => {
    if (movable) {
      const texts = [drafts.get('prompt')?.text, text];
      drafts.set('prompt', { text: texts.filter(Boolean).join('\n') });
      discard();
    }
  };
  return (
    <section className="jp-Agents-leftover" aria-label={trans.__('Unsent text')}>
      <small id={name} role="status">
        {cause} {trans.__('What you typed is kept here.')}
      </small>
      <TextBox
        ref={field}
        aria-label={trans.__('Unsent text')}
        aria-describedby={name}
        value={text}
        onText={setText}
        onEnter={move}
        onBlur={dropIfEmpty}
      />
      <div className="jp-Agents-actions">
        {movable ? (
          <Button onClick={move}>{trans.__('Move to Prompt Box')}</Button>
        ) : (
          <Button onClick={() => Clipboard.copyToSystem(text)}>{trans.__('Copy')}</Button>
        )}
        <Button onClick={discard}>{trans.__('Discard')}</Button>
      </div>
    </section>
  );
}

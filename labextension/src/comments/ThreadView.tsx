/** The comments on one spot, and the boxes in which more are typed. */
import { closeIcon, editIcon } from '@jupyterlab/ui-components';
import React, { type KeyboardEvent, useLayoutEffect, useRef, useState } from 'react';

import { useMayEdit } from '../client/role';
import type { Comment } from '../client/types';
import { Avatar, Button, IconButton } from '../common/controls';
import { agrees } from '../common/dialog';
import { useValue } from '../common/hooks';
import { whenLabel } from '../common/measures';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { useView } from '../views/context';
import { type Draft, draftsOf, setDraft } from './drafts';
import { spotLabel } from './spots';
import { type Thread, useComments } from './threads';

const FRAMES_TO_BE_DRAWN = 60;

/** @param line The line that the thread hangs from. Without one, it quotes its lines. */
export function ThreadView({ thread, line }: { thread: Thread; line?: number }) {
  const { open } = useComments();
  const { key, spot, comments, drafts } = thread;
  const label = spotLabel(spot, line);
  const edited = new Set(drafts.map(([, draft]) => draft.edits));
  return (
    <section className="jp-Agents-thread" aria-label={trans.__('Comments: %1', label)}>
      <small>{label}</small>
      {!line && spot.quote && <pre>{spot.quote}</pre>}
      {comments.map(
        comment =>
          (comment.sent || !edited.has(comment.id)) && <Said key={comment.id} comment={comment} />
      )}
      {drafts.map(([name, draft]) => (
        <Composer key={name} name={name} draft={draft} thread={thread} />
      ))}
      {drafts.length === 0 && (
        <Button
          needs="editor"
          onClick={() => open(key, { text: '', spot, turns: comments[0]?.turns ?? [] })}
        >
          {trans.__('Reply')}
        </Button>
      )}
    </section>
  );
}

function Said({ comment }: { comment: Comment }) {
  const { client } = useView();
  const { session, loaded, open } = useComments();
  const { id, author, time, text, spot, turns, sent } = comment;
  const mine = useValue(client.status)?.user.username === author.username;
  const remove = async () => {
    if (await agrees(trans.__('Delete this comment?'), text.slice(0, 300), trans.__('Delete'))) {
      const route = '/sessions/{session}/review/comments/{comment}';
      const deleting = client.api.delete(route, { session, comment: id });
      await attempt(trans.__('Could not delete the comment'), deleting.then(loaded.reload));
    }
  };
  return (
    <article aria-label={trans.__('Comment from %1', author.name)} data-sent={!!sent}>
      <header>
        <Avatar person={author} />
        <b className="jp-Agents-line">{author.name}</b>
        <small className="jp-Agents-fill">
          <time dateTime={time}>{whenLabel(time)}</time>
          {sent && <span>{trans.__('Sent')}</span>}
        </small>
        {mine && !sent && (
          <IconButton
            needs="editor"
            icon={editIcon}
            label={trans.__('Edit the comment')}
            onClick={() => open(id, { text, spot, turns, edits: id })}
          />
        )}
        {!sent && (
          <IconButton
            needs={mine ? 'editor' : 'admin'}
            icon={closeIcon}
            label={trans.__('Delete the comment')}
            onClick={remove}
          />
        )}
      </header>
      <p>{text}</p>
    </article>
  );
}

function Composer({ name, draft, thread }: { name: string; draft: Draft; thread: Thread }) {
  const { api } = useView().client;
  const { session, loaded, opening } = useComments();
  const box = useRef<HTMLTextAreaElement>(null);
  const [saving, setSaving] = useState(false);
  const mayEdit = useMayEdit();
  useLayoutEffect(() => {
    // A box under a line is in the page only once the editor around it has been drawn.
    const takeFocus = (framesLeft: number) => {
      const [field, { key, cursor, from }] = [box.current, opening.current];
      if (!field || key !== name) {
        return;
      }
      if (!field.isConnected && framesLeft > 0) {
        requestAnimationFrame(() => takeFocus(framesLeft - 1));
        return;
      }
      opening.current = { from };
      field.focus();
      field.setSelectionRange(...(cursor ?? [field.value.length, field.value.length]));
    };
    queueMicrotask(() => takeFocus(FRAMES_TO_BE_DRAWN));
  }, [opening, name, draft]);
  useLayoutEffect(() => {
    const field = box.current!;
    // When its lines move, the box is made again elsewhere, and that one takes the cursor.
    return () => {
      if (document.activeElement === field) {
        opening.current = { key: name, cursor: [field.selectionStart, field.selectionEnd] };
      }
    };
  }, [opening, name]);

  const { text, spot, turns } = draft;
  // An edit of a comment that has been sent or deleted meanwhile becomes a new comment.
  const edits = thread.comments.find(({ id, sent }) => id === draft.edits && !sent);
  const close = () => {
    const { from } = opening.current;
    const pane = box.current?.closest<HTMLElement>('.jp-Agents-scroll');
    if (box.current?.parentElement?.contains(document.activeElement)) {
      const back = from instanceof HTMLButtonElement && from.isConnected ? from : pane;
      back?.focus({ preventScroll: true });
    }
    setDraft(session, name, null);
  };
  const save = async () => {
    if (saving || !text.trim()) {
      return;
    }
    setSaving(true);
    const saved = await attempt(
      trans.__('Could not save the comment'),
      edits
        ? api.patch('/sessions/{session}/review/comments/{comment}', {
            session,
            comment: edits.id,
            body: { text }
          })
        : api.post('/sessions/{session}/review/comments', { session, body: { text, spot, turns } })
    );
    await loaded.reload();
    setSaving(false);
    if (saved && draftsOf(session).get()[name]?.text === text) {
      close();
    }
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === 'Enter' && !event.shiftKey && !event.nativeEvent.isComposing) {
      event.preventDefault();
      if (!event.repeat) {
        void save();
      }
    } else if (event.key === 'Escape' && (!text || text === edits?.text)) {
      close();
    }
  };
  return (
    <div className="jp-Agents-composer">
      <textarea
        ref={box}
        className="jp-Agents-input"
        rows={Math.min(text.split('\n').length + 1, 10)}
        aria-label={trans.__('Comment')}
        placeholder={trans.__('What should change here?')}
        value={text}
        readOnly={saving || !mayEdit}
        onChange={event => setDraft(session, name, { ...draft, text: event.target.value })}
        onKeyDown={onKeyDown}
      />
      <div className="jp-Agents-actions">
        <Button needs="editor" primary disabled={!text.trim()} onClick={save}>
          {edits ? trans.__('Save') : trans.__('Add Comment')}
        </Button>
        <Button onClick={close}>{text ? trans.__('Discard') : trans.__('Cancel')}</Button>
      </div>
    </div>
  );
}

/** Says what a disposable session's copy alone holds, and offers the ways to keep it. */
import React, { useCallback, useEffect, useState } from 'react';

import { useChat } from '../chat/context';
import type { News, Session } from '../client/types';
import { Button, Callout, Disclosure } from '../common/controls';
import { useSession } from '../common/hooks';
import { attempt } from '../common/report';
import { PathList } from '../review/PathList';
import { useLoaded } from '../views/loading';
import { type Copy, copyOf } from './api';
import { applyCopy, branchCopy, describe, discardCopy } from './copy';

export function CopyBar() {
  const { id, client } = useChat();
  const session = useSession(client, id);
  return session?.has_copy ? <Bar session={session} /> : null;
}

/** The copy as it was after the last turn, action or undo, or why it cannot be read. */
function useCopy({ id, running, last_seq }: Session, open: boolean): Copy | string | null {
  const { client } = useChat();
  const [restores, setRestores] = useState(0);
  useEffect(() => {
    const heard = (_: unknown, news: News) => news.type === 'records' && setRestores(n => n + 1);
    client.socket.news.connect(heard);
    return () => void client.socket.news.disconnect(heard);
  }, [client]);
  const load = useCallback(() => copyOf(client.api, id), [client, id]);
  const { value, error } = useLoaded(load, `${running ?? last_seq} ${restores} ${open}`);
  return error ?? value ?? null;
}

function Bar({ session }: { session: Session }) {
  const { client, trans } = useChat();
  const [open, setOpen] = useState(false);
  const [acting, setActing] = useState(false);
  const found = useCopy(session, open);
  const copy = typeof found === 'string' ? null : found;
  const act = (action: typeof applyCopy, failure: string) => () => {
    setActing(true);
    void attempt(failure, action({ client, trans }, session)).then(() => setActing(false));
  };

  const busy = acting || session.running !== null;
  const has = (...kinds: string[]) => copy?.changes.some(change => kinds.includes(change.what));
  let summary = trans.__('Private copy');
  if (copy?.unsaved) {
    summary = trans._n('%1 change only in the copy', '%1 changes only in the copy', copy.unsaved);
  } else if (copy && session.running === null) {
    summary = trans.__('Private copy: nothing would be lost');
  }
  return (
    <section className="jp-Agents-copy" aria-label={trans.__('Private copy')}>
      <div>
        <Disclosure open={open} onToggle={setOpen}>
          <span className="jp-Agents-line" data-unsaved={Boolean(copy?.unsaved)}>
            {summary}
          </span>
        </Disclosure>
        <div className="jp-Agents-actions">
          {has('file') && (
            <Button
              primary
              needs="editor"
              disabled={busy}
              title={trans.__('Merge the changes into the project, as one step that can be undone')}
              onClick={act(applyCopy, trans.__('Could not apply the copy'))}
            >
              {trans.__('Apply')}
            </Button>
          )}
          {copy?.git && has('file', 'commits') && (
            <Button
              needs="editor"
              disabled={busy}
              title={trans.__('Commit the changes on a new git branch')}
              onClick={act(branchCopy, trans.__('Could not make the branch'))}
            >
              {trans.__('Branch…')}
            </Button>
          )}
          <Button
            needs="editor"
            disabled={acting}
            title={trans.__('Throw the copy away, and go on with a fresh one')}
            onClick={act(discardCopy, trans.__('Could not discard the copy'))}
          >
            {trans.__('Discard…')}
          </Button>
        </div>
      </div>
      {typeof found === 'string' && <Callout level="error" text={found} />}
      {open && copy && (
        <div className="jp-Agents-copyDetails" tabIndex={0}>
          <p>
            {trans.__(
              'The agent works on a copy made on %1. The project changes only when you apply it.',
              new Date(copy.made).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })
            )}
          </p>
          <PathList entries={describe(copy.changes, trans)} trans={trans} />
          {copy.total > copy.changes.length && (
            <p>{trans.__('And %1 more.', copy.total - copy.changes.length)}</p>
          )}
        </div>
      )}
    </section>
  );
}

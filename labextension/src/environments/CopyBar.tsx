/** Says what a session's private copy alone holds, and offers the ways to keep it. */
import React, { type RefObject, useCallback, useEffect, useRef, useState } from 'react';

import { messageOf } from '../client/errors';
import type { Copy, Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Disclosure } from '../common/controls';
import { useNews, useSession, useValue } from '../common/hooks';
import { PathList } from '../common/PathList';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { useChat } from '../panels/context';
import { describe } from '../review/applyCopy';
import { trans } from '../translation';
import { branchCopy, discardCopy } from './copy';

/** A large copy is polled less often: at most for a tenth of the time. */
const [POLL_EVERY_MS, REST_PER_POLL] = [2000, 10];

export function CopyBar() {
  const { id, client } = useChat();
  const session = useSession(client, id);
  return session?.has_copy ? <Bar session={session} /> : null;
}

interface CopyState {
  copy?: Copy;
  error?: string;
  /** Whether nothing has happened since that could have changed the copy. */
  current: boolean;
}

/** Jobs and git change what would be lost and tell nobody, so the bar polls while it is in view. */
function useCopy({ id, running, last_seq }: Session, bar: RefObject<HTMLElement>): CopyState {
  const { client } = useChat();
  const [restores, setRestores] = useState(0);
  useNews(
    client,
    useCallback(({ type }) => type === 'records' && setRestores(n => n + 1), [])
  );
  const occasion = `${running ?? last_seq} ${restores} ${useValue(client.socket.state)}`;
  const [found, setFound] = useState<Omit<CopyState, 'current'> & { occasion?: string }>({});
  useEffect(() => {
    let [wanted, timer] = [true, 0];
    const poll = async () => {
      const began = performance.now();
      const answer =
        bar.current?.checkVisibility() && !document.hidden
          ? await client.api.get('/sessions/{session}/copy', { session: id }).then(
              copy => ({ copy, occasion }),
              error => ({ error: messageOf(error) })
            )
          : null;
      if (wanted) {
        setFound(old => answer ?? (old.occasion ? { copy: old.copy } : old));
        const rest = Math.max(POLL_EVERY_MS, REST_PER_POLL * (performance.now() - began));
        timer = window.setTimeout(() => void poll(), answer ? rest : POLL_EVERY_MS / 4);
      }
    };
    void poll();
    return () => {
      wanted = false;
      window.clearTimeout(timer);
    };
  }, [client, id, bar, occasion]);
  return { ...found, current: found.occasion === occasion };
}

function dateLabel(time: string): string {
  return new Date(time).toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
}

async function showFiles({ commands }: Services, { files_at, cwd }: Session): Promise<void> {
  await commands.execute('filebrowser:go-to-path', { path: `${files_at}/${cwd}` });
}

function Bar({ session }: { session: Session }) {
  const { client, commands } = useChat();
  const [open, setOpen] = useState(false);
  const [acting, setActing] = useState(false);
  const bar = useRef<HTMLElement>(null);
  const { copy, error, current } = useCopy(session, bar);
  const act = (action: typeof branchCopy, failure: string) => () => {
    setActing(true);
    void attempt(failure, action({ client, commands }, session)).then(() => setActing(false));
  };

  const busy = acting || session.running !== null;
  const unsaved = copy?.changes.filter(change => !change.branch) ?? [];
  const branch = copy?.changes.find(change => change.branch)?.branch;
  const files = copy?.changes.some(change => change.what === 'file');
  let summary = trans.__('Private copy');
  if (copy?.kept_until) {
    summary = trans.__('Private copy: put away, and deleted by %1', dateLabel(copy.kept_until));
  } else if (copy?.unsaved && branch) {
    summary = trans.__('%1 only in the copy, the rest on %2', copy.unsaved, branch);
  } else if (copy?.unsaved) {
    summary = trans._n('%1 change only in the copy', '%1 changes only in the copy', copy.unsaved);
  } else if (copy && current && session.running === null) {
    summary = copy.changing
      ? trans.__('Private copy: a job is running in it')
      : branch
        ? trans.__('Saved on the branch %1', branch)
        : trans.__('Private copy: nothing would be lost');
  }
  return (
    <section ref={bar} className="jp-Agents-copy" aria-label={trans.__('Private copy')}>
      <div>
        <Disclosure open={open} onToggle={setOpen}>
          <span className="jp-Agents-line" data-unsaved={Boolean(copy?.unsaved)}>
            {summary}
          </span>
        </Disclosure>
        <div className="jp-Agents-actions">
          {files && (
            <Button
              primary={unsaved.some(change => change.what === 'file')}
              title={trans.__('See what would change in the project, and apply it')}
              onClick={() =>
                void commands.execute(CommandIDs.review, { session: session.id, copy: 'yes' })
              }
            >
              {trans.__('Review and Apply')}
            </Button>
          )}
          {copy?.git && unsaved.some(change => change.what !== 'uncovered') && (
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
      {error && <Callout level="error" text={error} />}
      {open && copy && (
        <div className="jp-Agents-copyDetails" tabIndex={0}>
          <p>
            {trans.__(
              'The agent works on a copy made on %1. The project changes only when you apply it.',
              dateLabel(copy.made)
            )}{' '}
            {session.files_at && (
              <Button onClick={act(showFiles, trans.__('Could not show the copy’s files'))}>
                {trans.__('Show Its Files')}
              </Button>
            )}
          </p>
          <PathList entries={describe(copy.changes)} />
          {copy.total > copy.changes.length && (
            <p>{trans.__('And %1 more.', copy.total - copy.changes.length)}</p>
          )}
        </div>
      )}
    </section>
  );
}

/** The review of a turn or a whole session: its files beside the diff of one of them. */
import { checkIcon, redoIcon, undoIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useEffect, useState } from 'react';

import { isOutside } from '../client/changes';
import type { FileChange, Review, UndoRequest } from '../client/types';
import { SendBar } from '../comments/SendBar';
import { CommentsContext, useComments, useLoadedComments } from '../comments/threads';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, IconButton, Spinner } from '../common/controls';
import { useSession } from '../common/hooks';
import { agentIcon, reviewIcon } from '../common/icons';
import { Packages } from '../common/Packages';
import { Unprotected } from '../common/PathList';
import { FilePane } from '../diff/layout';
import { trans } from '../translation';
import { redo, undoTurns } from '../undo/actions';
import { Choice, Choices } from '../views/Choices';
import { useView } from '../views/context';
import { Pending, type Run, useActions, useLoaded, useRevision } from '../views/loading';
import type { TabProps } from '../views/tabs';
import { Apart } from './Apart';
import { ChangeLine } from './ChangeLine';
import { CopyReview } from './CopyReview';
import { FileReview } from './FileReview';
import { inReviewOrder, nextOpen, verdictOn } from './marks';

const FILES_AT_A_TIME = 300;

const THE_COPY = 'copy';

/** Without a `turn` the review covers the whole session, or with `copy` what Apply would do. */
export type ReviewArgs = { session: string; turn?: string; path?: string; copy?: string };

export function ReviewView({ args, go }: TabProps<ReviewArgs>) {
  const { client } = useView();
  const { session: id, turn } = args;
  const session = useSession(client, id);
  const [limit, setLimit] = useState(FILES_AT_A_TIME);
  const [path, setPath] = useState(args.path); // which may lie beyond the limit
  const loaded = useLoaded(
    useCallback(() => {
      const query = { session: id, turn: turn || undefined, limit, path };
      return client.api.get('/sessions/{session}/review', query);
    }, [client, id, turn, limit, path]),
    `${useRevision()} ${session?.running}`
  );
  const comments = useLoadedComments(id);
  const actions = useActions();
  const run: Run = (failure, action) => actions.run(failure, () => action().finally(loaded.reload));
  const review = loaded.value;
  const unlisted = review ? review.progress.files - review.files.length : 0;
  const missing = unlisted > 0 && !review?.files.some(file => file.path === args.path);
  useEffect(() => void (missing && setPath(args.path)), [missing, args.path]);
  if (!session) {
    return <Callout level="info" text={trans.__('This session has been deleted.')} />;
  }
  if (!review) {
    return <Pending of={loaded} />;
  }

  const files = inReviewOrder(review.files);
  const named = files.find(file => file.path === args.path);
  const file = named ?? files[0];
  const show = (path: string) => go({ ...args, path });
  // People and earlier releases change a copy too, and no turn lists that.
  if (session.has_copy && !turn && (args.copy || (!file && session.files_at))) {
    return (
      <CopyReview session={session} path={args.path} show={show}>
        <Subject args={{ ...args, copy: 'yes' }} {...{ go, review }} />
      </CopyReview>
    );
  }
  const running = session.running !== null && (turn ?? session.running) === session.running;
  return (
    <CommentsContext.Provider value={comments}>
      <Toolbar
        {...{ args, go, review, run, running }}
        busy={actions.busy || loaded.stale}
        disabled={loaded.stale}
      />
      <Pending of={loaded} />
      {file ? (
        <div className="jp-Agents-columns">
          <nav>
            <Files review={{ ...review, files }} current={file} show={show} />
            {unlisted > 0 && (
              <Button disabled={loaded.stale} onClick={() => setLimit(limit + FILES_AT_A_TIME)}>
                {trans.__('%1 more…', unlisted.toLocaleString())}
              </Button>
            )}
            {review.packages.length > 0 && (
              <Apart heading={trans.__('Packages')}>
                <Packages packages={review.packages} />
              </Apart>
            )}
            <Unprotected entries={review.unprotected} />
          </nav>
          <FilePane path={file.path}>
            <FileReview
              session={id}
              review={review}
              file={file}
              running={file.turns.includes(session.running ?? '')}
              run={run}
              onSettled={() => show((nextOpen(files, file.path) ?? file).path)}
            />
          </FilePane>
        </div>
      ) : (
        <div className="jp-Agents-empty">
          <Icon icon={reviewIcon} />
          <h3>{running ? trans.__('No changes yet') : trans.__('No changes')}</h3>
          <p>{trans.__('Files appear here as the agent changes them.')}</p>
          <Unprotected entries={review.unprotected} />
        </div>
      )}
      <SendBar />
    </CommentsContext.Provider>
  );
}

function Subject({ args, go, review }: TabProps<ReviewArgs> & { review: Review }) {
  const { client, commands } = useView();
  const { session } = args;
  const hasCopy = useSession(client, session)?.has_copy;
  return (
    <div>
      <select
        className="jp-Agents-input"
        aria-label={trans.__('What to review')}
        value={args.turn ?? (args.copy && hasCopy ? THE_COPY : '')}
        onChange={({ target: { value } }) =>
          go(
            value === THE_COPY
              ? { ...args, turn: undefined, copy: 'yes' }
              : { ...args, turn: value || undefined, copy: undefined }
          )
        }
      >
        {hasCopy && <option value={THE_COPY}>{trans.__('The copy, beside the project')}</option>}
        <option value="">{trans.__('The whole session')}</option>
        {review.turns.toReversed().map(({ id, number, prompt, title }) => (
          <option key={id} value={id}>
            {prompt || title
              ? trans.__('Turn %1: %2', number, (title ?? prompt).slice(0, 80))
              : trans.__('Turn %1', number)}
          </option>
        ))}
      </select>
      <IconButton
        icon={agentIcon}
        label={trans.__('Open the session')}
        onClick={() => void commands.execute(CommandIDs.open, { id: session })}
      />
    </div>
  );
}

function Toolbar(
  props: TabProps<ReviewArgs> & {
    review: Review;
    run: Run;
    running: boolean;
    busy: boolean;
    disabled: boolean;
  }
) {
  const { args, go, review, run, running, busy, disabled } = props;
  const view = useView();
  const { client, commands } = view;
  const { files, turns, progress } = review;
  const { session } = args;
  const turn = turns.find(each => each.id === args.turn);
  const later = turns.filter(each => turn && each.number > turn.number).length;
  const standing = progress.undone < progress.files;
  const everything = { turns: turn ? [turn.id] : turns.map(each => each.id) };
  const [lastUndo] = review.undos;

  const undo = (which: UndoRequest, title: string) =>
    run(trans.__('Could not undo'), async () => {
      const packages = which.since ? [] : review.packages;
      const [conflict] = (await undoTurns(view, session, which, title, packages))?.conflicts ?? [];
      const listed = files.some(file => file.path === conflict?.path);
      if (conflict && (listed || files.length < progress.files)) {
        go({ ...args, path: conflict.path });
      }
    });
  const keepAll = () => {
    const open = files.filter(file => verdictOn(file) === 'open').map(file => file.path);
    const which = open.length < progress.open ? { spare_undone: true } : { paths: open };
    return client.api.post('/sessions/{session}/review/keep', {
      session,
      body: { turns: progress.turns, with_marks: false, ...which }
    });
  };

  return (
    <header className="jp-Agents-bar">
      <Subject {...{ args, go, review }} />
      {turn?.prompt && (
        <p className="jp-Agents-asked" title={turn.prompt}>
          <b>{turn.author.name}</b> {turn.prompt}
        </p>
      )}
      {files.length > 0 && (
        <div>
          <span className="jp-Agents-fill jp-Agents-muted" role="status">
            {running
              ? trans.__('The agent is still working')
              : trans.__(
                  '%1 of %2 reviewed',
                  (progress.files - progress.open).toLocaleString(),
                  progress.files.toLocaleString()
                )}
            {(busy || running) && <Spinner />}
          </span>
          {lastUndo && (
            <Button
              needs="editor"
              disabled={disabled}
              onClick={() => run(trans.__('Could not redo'), () => redo(view, lastUndo))}
            >
              <Icon icon={redoIcon} />
              {trans.__('Redo')}
            </Button>
          )}
          {turn && later > 0 && (
            <Button
              needs="editor"
              disabled={disabled}
              title={trans.__('Undo this turn and all later ones')}
              onClick={() =>
                undo(
                  { since: turn.id },
                  trans._n(
                    'Undo this turn and the one after it?',
                    'Undo this turn and the %1 after it?',
                    later
                  )
                )
              }
            >
              {trans.__('Undo Back to Here')}
            </Button>
          )}
          <Button
            needs="editor"
            disabled={disabled || running || !standing}
            onClick={() =>
              undo(
                everything,
                turn ? trans.__('Undo this turn?') : trans.__('Undo every turn of this session?')
              )
            }
          >
            <Icon icon={undoIcon} />
            {turn ? trans.__('Undo Turn') : trans.__('Undo All')}
          </Button>
          {progress.kept > 0 && progress.open > 0 && (
            <Button
              needs="editor"
              disabled={disabled || running}
              title={trans.__('Undo all that is not marked Kept')}
              onClick={() =>
                undo(
                  { ...everything, spare_kept: true },
                  trans.__('Reject all that is not marked Kept?')
                )
              }
            >
              {trans.__('Reject the Rest')}
            </Button>
          )}
          <Button
            needs="editor"
            disabled={disabled || running || !standing}
            onClick={() => commands.execute(CommandIDs.commit, { id: session, turn: turn?.id })}
          >
            {trans.__('Commit…')}
          </Button>
          <Button
            needs="editor"
            primary
            disabled={disabled || running || progress.open === 0}
            onClick={() => run(trans.__('Could not keep the changes'), keepAll)}
          >
            <Icon icon={checkIcon} />
            {trans.__('Keep All')}
          </Button>
        </div>
      )}
    </header>
  );
}

function Files(props: { review: Review; current: FileChange; show: (path: string) => void }) {
  const { review, current, show } = props;
  const { files } = review;
  const conflicts = new Set(review.conflicts.map(conflict => conflict.path));
  const mark = (file: FileChange) => {
    if (conflicts.has(file.path)) {
      return <span className="jp-Agents-badge">{trans.__('conflict')}</span>;
    }
    const verdict = verdictOn(file);
    const [label, icon] =
      verdict === 'rejected'
        ? [trans.__('Rejected'), undoIcon]
        : file.undone
          ? [trans.__('Partly rejected'), verdict === 'kept' ? checkIcon : undoIcon]
          : [trans.__('Kept'), checkIcon];
    return (
      (verdict !== 'open' || file.undone) && (
        <span className="jp-Agents-icon" role="img" aria-label={label} title={label}>
          <Icon icon={icon} />
        </span>
      )
    );
  };
  const waiting = useComments().threads.flatMap(({ comments }) => comments.filter(c => !c.sent));
  const commented = ({ path }: FileChange) => {
    const count = waiting.filter(({ spot }) => spot.path === path).length;
    const label = trans._n('%1 comment', '%1 comments', count);
    return (
      count > 0 && (
        <span className="jp-Agents-badge" title={label} aria-label={label} role="img">
          {count}
        </span>
      )
    );
  };
  const choice = (file: FileChange) => (
    <Choice
      key={file.path}
      selected={file === current}
      data-undone={verdictOn(file) === 'rejected'}
      onClick={() => show(file.path)}
    >
      <ChangeLine change={file} />
      {commented(file)}
      {mark(file)}
    </Choice>
  );
  return (
    <Choices label={trans.__('Changed files')} selected={current.path}>
      {files.filter(file => !isOutside(file)).map(choice)}
      {files.some(isOutside) && (
        <Apart heading={trans.__('Outside the project')}>
          {files.filter(isOutside).map(choice)}
        </Apart>
      )}
    </Choices>
  );
}

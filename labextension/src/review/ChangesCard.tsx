/** The card of what a turn changed, with Review, Undo and Redo. */
import { redoIcon, undoIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useMemo, useRef, useState } from 'react';

import type { RowOf } from '../client/rows';
import type { Change, Review, Turn } from '../client/types';
import { keyOf } from '../client/variables';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, Spinner } from '../common/controls';
import { useNews, useSeen, useSession } from '../common/hooks';
import { Packages } from '../common/Packages';
import { PathList, Unprotected } from '../common/PathList';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import type { ProjectFiles } from '../documents/files';
import { trans } from '../translation';
import { redo, undoTurns } from '../undo/actions';
import { useActions, useLoaded } from '../views/loading';
import { Apart } from './Apart';
import { ChangedFile } from './ChangedFile';
import { GitOperations } from './GitOperations';
import { changedLabel, inReviewOrder } from './marks';
import { Variables } from './Variables';

const AT_FIRST = 8;
const AT_A_TIME = 200;

interface Props extends Services {
  session: string;
  row: RowOf<'changes'>;
  files: ProjectFiles;
}

/** The turn's review, once it has had an undo: only history knows what is undone after all redos. */
function useReview(props: Props, seen: boolean, shown: number): Review | null | undefined {
  const { session, row, client } = props;
  const [turn, wanted] = [row.turn ?? '', seen && (row.undo !== null || !!row.variables.by)];
  const limit = Math.max(shown, AT_A_TIME);
  const { value, reload } = useLoaded(
    useCallback(
      async () =>
        wanted ? client.api.get('/sessions/{session}/review', { session, turn, limit }) : null,
      [client, session, turn, wanted, limit]
    ),
    row.last
  );
  // Leaving a conflict as it is changes no file, and so makes no event.
  const waiting = !!value?.conflicts.length;
  useNews(
    client,
    useCallback(({ type }) => waiting && type === 'records' && reload(), [reload, waiting])
  );
  return value;
}

export function ChangesCard(props: Props) {
  const { session, row, client, commands } = props;
  const files = props.files.at(useSession(client, session)?.files_at);
  const { api } = client;
  const turn = row.turn ?? '';
  const card = useRef<HTMLElement>(null);
  const [longer, setLonger] = useState<{ turn: Turn; at: number }>();
  const [shown, setShown] = useState(AT_FIRST);
  const review = useReview(props, useSeen(card), shown);
  const { busy, run } = useActions();

  // The longer list is out of date once the turn's job has changed more.
  const found = longer?.at === row.event.seq ? longer.turn : row.event;
  const { unprotected, packages = [] } = found;
  const changes = useMemo(() => inReviewOrder(found.changes), [found]);
  const outside = useMemo(() => inReviewOrder(found.outside ?? []), [found]);
  const { total: inside, total_outside: elsewhere = 0 } = row.event;
  const variables = row.variables.event?.variables ?? [];
  const anyFiles = inside + elsewhere + packages.length > 0;
  const anything = anyFiles || variables.length > 0;
  const unlisted = Math.max(inside - shown, 0) + Math.max(elsewhere - shown, 0);
  const deletedUnlisted =
    (row.event.deleted ?? 0) - changes.slice(0, shown).filter(c => c.kind === 'deleted').length;
  const marks = review?.files.flatMap(file => file.undone ?? []) ?? [];
  const undone = new Set(marks.filter(mark => mark.whole).map(mark => mark.path));
  // A later redo has withdrawn the wish to undo them.
  const failed = row.undo && !row.redone ? row.undo.failed : [];
  const variablesUndone = variables.filter(each => row.variables.undone.has(keyOf(each))).length;
  const { undone: wholly = 0, partly_undone: partly = 0 } = review?.progress ?? {};
  const filesUndone = anyFiles ? wholly > 0 && wholly === review?.progress.files : true;
  const held = filesUndone ? [] : failed.filter(entry => !undone.has(entry.path));
  const allUndone = filesUndone && variablesUndone === variables.length;
  const [lastUndo] = review?.undos ?? [];
  const by = (lastUndo ?? row.undo)?.author.name ?? row.variables.by;
  const conflicts = review?.conflicts ?? [];

  const open = (path?: string) =>
    run(trans.__('Could not open the review'), () =>
      commands.execute(CommandIDs.review, { session, turn, path })
    );
  const undo = () =>
    undoTurns(props, session, { turns: [turn] }, trans.__('Undo this turn?'), packages);
  const showMore = async () => {
    const query = { session, turn, changes: shown + AT_A_TIME };
    setLonger({
      turn: await api.get('/sessions/{session}/turns/{turn}', query),
      at: row.event.seq
    });
    setShown(query.changes);
  };
  const list = (some: Change[]) => (
    <ul>
      {some.slice(0, shown).map(change => (
        <ChangedFile
          key={change.path}
          change={change}
          undone={undone.has(change.path)}
          loadDiff={() =>
            api.get('/sessions/{session}/turns/{turn}/diff', { session, turn, path: change.path })
          }
          onOpen={() =>
            void attempt(trans.__('Could not open %1', change.path), files.open(change.path))
          }
        />
      ))}
    </ul>
  );

  return (
    <section ref={card} className="jp-Agents-changes" aria-label={trans.__('Changed files')}>
      <header>
        <h3>
          {!anything && row.event.git?.length
            ? trans.__('No files changed')
            : changedLabel([...changes, ...outside], inside + elsewhere, variables.length)}
        </h3>
        <span className="jp-Agents-muted" role="status">
          {wholly + partly + variablesUndone > 0 &&
            (allUndone ? trans.__('Undone by %1', by) : trans.__('Partly undone by %1', by))}
        </span>
        {busy && <Spinner />}
        {anything && (
          <div className="jp-Agents-actions">
            {anyFiles && <Button onClick={() => open()}>{trans.__('Review')}</Button>}
            {lastUndo && (
              <Button
                needs="editor"
                onClick={() => run(trans.__('Could not redo'), () => redo(props, lastUndo))}
              >
                <Icon icon={redoIcon} />
                {trans.__('Redo')}
              </Button>
            )}
            {!allUndone && (
              <Button needs="editor" onClick={() => run(trans.__('Could not undo'), undo)}>
                <Icon icon={undoIcon} />
                {trans.__('Undo')}
              </Button>
            )}
          </div>
        )}
      </header>
      {held.length > 0 && (
        <div className="jp-Agents-heldBack">
          <Callout
            level="warning"
            text={trans._n(
              '%1 file is not undone yet.',
              '%1 files are not undone yet.',
              held.length
            )}
          />
          <PathList entries={held} />
        </div>
      )}
      {[false, true].map(redoing => {
        const met = conflicts.filter(conflict => !!conflict.restore === redoing);
        const text = redoing
          ? trans._n(
              '%1 file was changed since, and could not be redone.',
              '%1 files were changed since, and could not be redone.',
              met.length
            )
          : trans._n(
              '%1 file was changed since, and could not be undone.',
              '%1 files were changed since, and could not be undone.',
              met.length
            );
        return (
          met.length > 0 && (
            <Callout key={text} level="warning" text={text}>
              <Button needs="editor" onClick={() => open(met[0]?.path)}>
                {trans.__('Resolve…')}
              </Button>
            </Callout>
          )
        );
      })}
      {list(changes)}
      {outside.length > 0 && (
        <Apart heading={trans.__('Outside the project')}>{list(outside)}</Apart>
      )}
      {unlisted > 0 && (
        <footer>
          <Button onClick={() => run(trans.__('Could not list the changes'), showMore)}>
            {trans.__('%1 more…', unlisted.toLocaleString())}
          </Button>
          {deletedUnlisted > 0 && (
            <small className="jp-Agents-deletedCount">
              {trans.__('%1 of them deleted', deletedUnlisted.toLocaleString())}
            </small>
          )}
        </footer>
      )}
      {packages.length > 0 && (
        <Apart heading={trans.__('Packages')}>
          <Packages packages={packages} undone={filesUndone} />
        </Apart>
      )}
      <Variables variables={row.variables} />
      <GitOperations operations={row.event.git ?? []} />
      {unprotected.length > 0 && (
        <footer>
          <Unprotected entries={unprotected} />
        </footer>
      )}
    </section>
  );
}

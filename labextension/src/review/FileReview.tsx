/** One file of a review: its diff, with Keep and Reject for the file and for each hunk or cell. */
import { checkIcon, historyIcon, launchIcon, redoIcon, undoIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useState } from 'react';

import { hasVersions, isBulk, isOutside } from '../client/changes';
import type { FileChange, Review } from '../client/types';
import { useFileComments } from '../comments/inFile';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { filesLabel } from '../common/measures';
import { FileDiff, partsOf } from '../diff/FileDiff';
import { LayoutButtons } from '../diff/layout';
import { MarginsContext } from '../diff/margin';
import { trans } from '../translation';
import { redo } from '../undo/actions';
import { reportTroubles } from '../undo/dialogs';
import { useView } from '../views/context';
import { Pending, type Run, useLoaded } from '../views/loading';
import { PathName } from '../views/PathName';
import { doubtLabel, undoneBy, type Verdict, verdictOn } from './marks';
import { mergeDraft } from './mergeDraft';
import { MergeEditor } from './MergeEditor';

interface Props {
  session: string;
  review: Review;
  file: FileChange;
  /** Whether a turn that changed the file has yet to end. */
  running: boolean;
  run: Run;
  /** The whole file has been kept or rejected. */
  onSettled: () => void;
}

export function FileReview({ session, review, file, running, run, onSettled }: Props) {
  const view = useView();
  const { client, commands } = view;
  const files = view.files.at(review.files_at);
  const { api } = client;
  const { path, turns } = file;
  const ids = turns.join() || undefined;
  const versioned = hasVersions(file);
  const loaded = useLoaded(
    useCallback(
      async () =>
        versioned
          ? api.get('/sessions/{session}/review/diff', { session, turns: ids, path })
          : null,
      [api, session, ids, path, versioned]
    ),
    // The diff of several turns is composed from their changes that are not undone.
    JSON.stringify([file.before, file.after, file.undone])
  );
  // The file's last diff stays until the next has come, since someone may be typing in it.
  const diff = loaded.stale && loaded.value?.path !== path ? undefined : loaded.value;
  const parts = diff ? partsOf(diff) : [];
  const conflict = review.conflicts.find(entry => entry.path === path);
  const [merging, setMerging] = useState<string>();
  const comments = useFileComments(file, diff ?? undefined);
  const typed = useValue(mergeDraft(session, path));

  const mark = (kept: boolean, only?: string[]) =>
    api.post('/sessions/{session}/review/keep', {
      session,
      body: {
        turns,
        kept,
        with_marks: false,
        ...(only ? { parts: { [path]: only } } : { paths: [path] })
      }
    });
  const othersThat = (verdict: Verdict, part: string) =>
    parts.filter(other => other !== part && verdictOn(file, other) === verdict);

  const keep = async (kept: boolean, part?: string) => {
    if (!part) {
      await mark(kept);
      return kept && onSettled();
    }
    if (kept) {
      return mark(true, othersThat('open', part).length > 0 ? [part] : undefined);
    }
    await mark(false);
    return mark(true, othersThat('kept', part));
  };

  const reject = async (part?: string) => {
    const chosen = part ? { parts: { [path]: [part] } } : { paths: [path] };
    // Half a rename would lose the file, or leave two of it.
    chosen.paths?.push(...[file.renamed_from, file.renamed_to].filter(name => name != null));
    const outcome = await api.post('/sessions/{session}/review/undo', {
      session,
      body: { turns, ...chosen }
    });
    if (!outcome.complete) {
      reportTroubles({ ...outcome, conflicts: [] }); // A conflict is shown in place.
    } else if (!part) {
      onSettled();
    } else if (othersThat('open', part).length === 0 && othersThat('kept', part).length > 0) {
      await mark(true);
    }
  };

  /** An undo of just this file or part is taken back at once. One that did more is previewed. */
  const redoOf = (part?: string) => {
    const by = undoneBy(file, part);
    const undo = review.undos.find(each => each.restore === by?.restore);
    if (by && undo?.count === 1 && !by.withOthers) {
      return async () => {
        const outcome = await api.post('/history/restores/{restore}/undo', {
          restore: by.restore,
          body: { variables: [] }
        });
        reportTroubles({ ...outcome, conflicts: [] }); // A conflict is shown in place.
      };
    }
    return by && (() => redo(view, undo ?? by));
  };

  const buttons = (part: string | undefined, name: string) => {
    const [verdict, again] = [verdictOn(file, part), redoOf(part)];
    const rejected = verdict === 'rejected';
    const disabled = running || (!!part && loaded.stale);
    const subject = part ? `${path}, ${name}` : path;
    return (
      <div className="jp-Agents-verdict" role="group" aria-label={name} data-verdict={verdict}>
        {rejected && <span>{trans.__('Rejected')}</span>}
        {(!rejected || again) && (
          <Button
            needs="editor"
            disabled={disabled}
            onClick={() =>
              rejected && again
                ? run(trans.__('Could not redo %1', subject), again)
                : run(trans.__('Could not reject %1', subject), () => reject(part))
            }
          >
            <Icon icon={rejected ? redoIcon : undoIcon} />
            {rejected ? trans.__('Redo') : trans.__('Reject')}
          </Button>
        )}
        {!rejected && (
          <Button
            needs="editor"
            disabled={disabled}
            aria-pressed={verdict === 'kept'}
            onClick={() =>
              run(trans.__('Could not keep %1', subject), () => keep(verdict !== 'kept', part))
            }
          >
            <Icon icon={checkIcon} />
            {verdict === 'kept' ? trans.__('Kept') : trans.__('Keep')}
          </Button>
        )}
      </div>
    );
  };

  const bar = (part: string, name: string) => (
    <>
      {comments.hunkButton(part, name)}
      {parts.length > 1 && buttons(part, name)}
    </>
  );

  // What was typed stays in view even when the conflict has gone.
  const toMerge = typed ?? (merging === path ? conflict : undefined);
  if (toMerge) {
    return (
      <MergeEditor
        key={path}
        {...{ session, path, run }}
        subject={{ ...toMerge, turns: toMerge.turns?.length ? toMerge.turns : turns }}
        redo={!!toMerge.restore}
        onClose={() => setMerging(undefined)}
      />
    );
  }
  const gone = file.kind === (verdictOn(file) === 'rejected' ? 'added' : 'deleted');
  const notes = [
    isOutside(file) && trans.__('`%1` is outside the project.', path),
    file.note,
    file.renamed_from && trans.__('Renamed from `%1`.', file.renamed_from),
    file.renamed_to && trans.__('Renamed to `%1`.', file.renamed_to),
    !versioned &&
      (isBulk(file)
        ? trans.__(
            'This stands for %1, which are kept or rejected together. There is no diff.',
            filesLabel(file.files ?? 0)
          )
        : trans.__('This file is kept or rejected whole. There is no diff.'))
  ];
  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            <PathName path={path} />
          </h2>
          {(diff?.type === 'text' || diff?.type === 'notebook') && <LayoutButtons />}
          {versioned && (
            <>
              <IconButton
                icon={historyIcon}
                label={trans.__('Show the file’s history')}
                onClick={() =>
                  void commands.execute(CommandIDs.fileHistory, {
                    path: files.located(path),
                    version: file.after
                  })
                }
              />
              <IconButton
                icon={launchIcon}
                label={trans.__('Open the file')}
                disabled={gone}
                onClick={() => run(trans.__('Could not open %1', path), () => files.open(path))}
              />
            </>
          )}
          {comments.fileButton}
          {buttons(undefined, trans.__('The whole file'))}
        </div>
      </header>
      <div key={path} className="jp-Agents-scroll" tabIndex={0}>
        {conflict && (
          <Callout
            level="warning"
            text={
              conflict.restore
                ? trans.__('This could not be redone. %1', conflict.reason)
                : trans.__('This could not be undone. %1', conflict.reason)
            }
          >
            {versioned ? (
              <Button needs="editor" primary onClick={() => setMerging(path)}>
                {trans.__('Resolve…')}
              </Button>
            ) : (
              !conflict.restore && (
                <Button
                  needs="editor"
                  onClick={() => run(trans.__('Could not keep %1', path), () => keep(true))}
                >
                  {trans.__('Leave As It Is')}
                </Button>
              )
            )}
          </Callout>
        )}
        {file.certainty === 'ambiguous' && (
          <Callout
            level="warning"
            text={trans.__(
              '%1 Undoing the turn skips it unless you tick it, and Reject takes it back.',
              doubtLabel(file.cause)
            )}
          />
        )}
        {notes.map(note => note && <Callout key={note} level="info" text={note} />)}
        <Pending of={{ ...loaded, value: diff }} />
        {diff !== undefined && comments.above}
        <MarginsContext.Provider value={comments.margins}>
          {diff && <FileDiff diff={diff} bar={bar} />}
        </MarginsContext.Provider>
      </div>
    </>
  );
}

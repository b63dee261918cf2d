/** One file across the attempts: a notebook's outputs level with each other, then the diffs. */
import { launchIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useCallback, useMemo, useRef, useState } from 'react';

import type { AttemptResult, CellDiff, Comparison, Diff } from '../client/types';
import { Button, Disclosure, IconButton } from '../common/controls';
import { useSeen } from '../common/hooks';
import { cellName } from '../diff/cellNames';
import { FileDiff } from '../diff/FileDiff';
import { FilePane } from '../diff/layout';
import { Outputs } from '../diff/Outputs';
import { Picture } from '../diff/Picture';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, type Run, useLoaded } from '../views/loading';
import { PathName } from '../views/PathName';
import { take } from './actions';

interface Props {
  all: Comparison;
  path: string;
  run: Run;
}

function outputsOf({ after }: CellDiff): unknown[] {
  return Array.isArray(after?.outputs) ? after.outputs : [];
}

/** Outputs are shown apart, so a cell that has only been run counts as unchanged. */
function codeAlone(diff: Diff): Diff {
  if (diff.type !== 'notebook') {
    return diff;
  }
  const bare = (cell: CellDiff['after']) => cell && { ...cell, outputs: [], metadata: {} };
  const source = (cell: CellDiff['after']) => [cell?.source].flat().join('');
  const cells = diff.cells.map((cell): CellDiff => {
    const { before, after, status } = cell;
    const onlyRun = status === 'modified' && source(before) === source(after);
    return {
      ...cell,
      before: bare(before),
      after: bare(after),
      ...(onlyRun && { status: 'unchanged' })
    };
  });
  return { ...diff, cells, before_metadata: diff.after_metadata };
}

export function FileRows(props: Props & { startsOpen: boolean }) {
  const { all, path, run } = props;
  const [open, setOpen] = useState(props.startsOpen);
  const node = useRef<HTMLElement>(null);
  const seen = useSeen(node);
  return (
    <section ref={node} className="jp-Agents-fileRows" aria-label={path}>
      <h3>
        <Disclosure open={open} onToggle={setOpen}>
          <PathName path={path} />
        </Disclosure>
      </h3>
      {all.results.map(result => (
        <Column key={result.session} {...{ all, path, run, result }} open={open && seen} />
      ))}
    </section>
  );
}

function Column({
  all,
  path,
  run,
  result,
  open
}: Props & { result: AttemptResult; open: boolean }) {
  const view = useView();
  const { client, files } = view;
  const { session, number, fingerprint } = result;
  const change = result.changes.find(each => each.path === path);
  const wanted = open && change?.what === 'file';
  const loaded = useLoaded(
    useCallback(
      async () =>
        wanted
          ? client.api.get('/sessions/{session}/copy/diff', { session, path, since_made: true })
          : null,
      [client, session, path, wanted]
    ),
    fingerprint
  );
  const diff = wanted ? loaded.value : null;
  const code = useMemo(() => diff && codeAlone(diff), [diff]);
  const frame = (children: ReactNode) => (
    <div role="group" aria-label={trans.__('Attempt %1', number)}>
      {children}
    </div>
  );
  if (!change) {
    return frame(<small>{result.unavailable ?? trans.__('Not changed')}</small>);
  }

  const kind = {
    added: trans.__('Added'),
    modified: trans.__('Modified'),
    deleted: trans.__('Deleted')
  }[change.kind];
  // The project's file may have been replaced since, as by another attempt's.
  const taken = result.applied.includes(path);
  const ran = diff?.type === 'notebook' ? diff.cells : [];
  const shown = ran.filter(cell => cell.status !== 'unchanged' && outputsOf(cell).length > 0);
  return frame(
    <>
      <header>
        <span className="jp-Agents-changeLine">
          <small>{kind}</small>
          {!!change.added && <ins>+{change.added}</ins>}
          {!!change.removed && <del>−{change.removed}</del>}
        </span>
        {change.what !== 'file' ? (
          <small>{trans.__('Stays in its copy')}</small>
        ) : (
          <Button
            needs="editor"
            disabled={result.changing}
            title={trans.__('Merge only this file into the project')}
            onClick={() =>
              run(trans.__('Could not take %1 from attempt %2', path, number), () =>
                take(view, all.id, result, path)
              )
            }
          >
            {taken ? trans.__('Take Again') : trans.__('Take')}
          </Button>
        )}
        <IconButton
          icon={launchIcon}
          label={trans.__('Open attempt %1’s file', number)}
          disabled={change.kind === 'deleted' || change.what !== 'file'}
          onClick={() =>
            run(trans.__('Could not open %1', path), () => files.open(`${result.files_at}/${path}`))
          }
        />
      </header>
      <div>
        {shown.map(cell => (
          <figure key={cell.after_index}>
            <figcaption>{cellName(cell, ran)}</figcaption>
            <Outputs outputs={outputsOf(cell)} />
          </figure>
        ))}
      </div>
      <FilePane path={`${result.files_at}/${path}`}>
        {wanted && <Pending of={{ ...loaded, value: diff ?? undefined }} />}
        {code?.type === 'image' && code.after ? (
          <Picture side={code.after} mime={code.mime} path={path} />
        ) : (
          code && <FileDiff diff={code} />
        )}
      </FilePane>
    </>
  );
}

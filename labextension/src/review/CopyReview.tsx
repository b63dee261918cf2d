/** What a private copy would change in the project: its files, each diff, and Apply. */
import { launchIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useCallback } from 'react';

import type { Copy, Outcome, Session } from '../client/types';
import { Button, Callout, Icon, IconButton, Spinner } from '../common/controls';
import { reviewIcon } from '../common/icons';
import { PathList } from '../common/PathList';
import { FileDiff } from '../diff/FileDiff';
import { FilePane, LayoutButtons } from '../diff/layout';
import { trans } from '../translation';
import { Choice, Choices } from '../views/Choices';
import { useView } from '../views/context';
import { Pending, type Run, useActions, useLoaded, useRevision } from '../views/loading';
import { PathName } from '../views/PathName';
import { Apart } from './Apart';
import { applyCopy, describe } from './applyCopy';
import { ChangeLine } from './ChangeLine';

type Change = Copy['changes'][number];

interface Props {
  session: Session;
  /** The file to show. */
  path: string | undefined;
  show: (path: string) => void;
  /** The row that chooses what to review. */
  children: ReactNode;
}

export function CopyReview({ session, path, show, children }: Props) {
  const view = useView();
  const { api } = view.client;
  const { id, running } = session;
  const revision = `${useRevision()} ${running ?? session.last_seq}`;
  const loaded = useLoaded(
    useCallback(() => api.get('/sessions/{session}/copy', { session: id }), [api, id]),
    revision
  );
  // A preview saves open documents, so it is asked for only when the copy has changed.
  const settled = running === null && loaded.value?.fingerprint;
  const preview = useLoaded(
    useCallback(async () => {
      const body = { preview: true };
      const refused = () => null; // as it is for viewers
      return settled
        ? api.post('/sessions/{session}/copy/apply', { session: id, body }).catch(refused)
        : null;
    }, [api, id, settled])
  ).value;
  const actions = useActions();
  const run: Run = (failure, action) => actions.run(failure, () => action().finally(loaded.reload));
  const copy = loaded.value;
  const files = copy?.changes.filter(change => change.what === 'file') ?? [];
  const others = copy?.changes.filter(change => change.what !== 'file') ?? [];
  const file = files.find(change => change.path === path) ?? files[0];
  const disabled = actions.busy || running !== null;
  const apply = (paths?: string[]) =>
    run(trans.__('Could not apply the copy'), () => applyCopy(view, id, paths));
  const neverApplied = others.length > 0 && (
    <Apart heading={trans.__('Not applied')}>
      <PathList entries={describe(others)} />
    </Apart>
  );

  return (
    <>
      <header className="jp-Agents-bar">
        {children}
        {file && (
          <div>
            <span className="jp-Agents-fill jp-Agents-muted" role="status">
              {running === null
                ? trans._n(
                    '%1 change is not in the project yet',
                    '%1 changes are not in the project yet',
                    (copy?.total ?? 0) - others.length
                  )
                : trans.__('The agent is still working')}
              {disabled && <Spinner />}
            </span>
            <Button
              primary
              needs="editor"
              disabled={disabled}
              title={trans.__('Merge the changes into the project, as one step that can be undone')}
              onClick={() => apply()}
            >
              {trans.__('Apply All')}
            </Button>
          </div>
        )}
      </header>
      <Pending of={loaded} />
      {copy && file && (
        <div className="jp-Agents-columns">
          <nav>
            <Choices label={trans.__('Changed files')} selected={file.path}>
              {files.map(each => (
                <Choice key={each.path} selected={each === file} onClick={() => show(each.path)}>
                  <ChangeLine change={each} />
                  {preview?.conflicts.some(entry => entry.path === each.path) && (
                    <span className="jp-Agents-badge">{trans.__('conflict')}</span>
                  )}
                </Choice>
              ))}
            </Choices>
            {copy.total > copy.changes.length && (
              <p>{trans.__('And %1 more.', copy.total - copy.changes.length)}</p>
            )}
            {neverApplied}
          </nav>
          <FilePane path={`${session.files_at}/${file.path}`.replace(/^\//, '')}>
            <File {...{ session, file, preview, run }} revision={copy.fingerprint}>
              <Button needs="editor" disabled={disabled} onClick={() => apply([file.path])}>
                {trans.__('Apply This File')}
              </Button>
            </File>
          </FilePane>
        </div>
      )}
      {copy && !file && (
        <div className="jp-Agents-empty">
          <Icon icon={reviewIcon} />
          <h3>{trans.__('Nothing to apply')}</h3>
          <p>{trans.__('Files appear here as they change in the copy.')}</p>
          {neverApplied}
        </div>
      )}
    </>
  );
}

/** What Apply would do to the file, where that is more than taking the copy's. */
function Forecast({ preview, path }: { preview: Outcome; path: string }) {
  const { conflicts, skipped, failed, actions = [] } = preview;
  const conflict = conflicts.find(entry => entry.path === path);
  const obstacle = [...skipped, ...failed].find(entry => entry.path === path);
  if (conflict) {
    const text = trans.__(
      'The project’s file has changed too. %1 Apply asks which to keep.',
      conflict.reason
    );
    return <Callout level="warning" text={text} />;
  }
  if (obstacle) {
    return <Callout level="warning" text={trans.__('Apply leaves it out. %1', obstacle.reason)} />;
  }
  return (
    actions.some(each => each.path === path && each.action === 'merge') && (
      <Callout
        level="info"
        text={trans.__('The project’s file has changed too. Apply keeps both.')}
      />
    )
  );
}

function File(props: {
  session: Session;
  file: Change;
  preview: Outcome | null | undefined;
  revision: string;
  run: Run;
  children: ReactNode;
}) {
  const { session, file, preview, revision, run, children } = props;
  const { client, files } = useView();
  const [{ id }, { path }] = [session, file];
  const loaded = useLoaded(
    useCallback(
      () => client.api.get('/sessions/{session}/copy/diff', { session: id, path }),
      [client, id, path]
    ),
    revision
  );
  const diff = loaded.stale ? undefined : loaded.value;
  const open = () => files.at(session.files_at).open(path);
  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            <PathName path={path} />
          </h2>
          {(diff?.type === 'text' || diff?.type === 'notebook') && <LayoutButtons />}
          <IconButton
            icon={launchIcon}
            label={trans.__('Open the copy’s file')}
            disabled={file.kind === 'deleted' || !session.files_at}
            onClick={() => run(trans.__('Could not open %1', path), open)}
          />
          {children}
        </div>
      </header>
      <div key={path} className="jp-Agents-scroll" tabIndex={0}>
        {preview && <Forecast {...{ preview, path }} />}
        {file.branch && (
          <Callout level="info" text={trans.__('It is on the branch `%1`.', file.branch)} />
        )}
        <Pending of={{ ...loaded, value: diff }} />
        {diff && <FileDiff diff={diff} />}
      </div>
    </>
  );
}

/** One file through time: a slider and a list over its versions, and what can be done with one. */
import { deleteIcon, downloadIcon, historyIcon, launchIcon } from '@jupyterlab/ui-components';
import React, { memo, useCallback, useRef, useState } from 'react';

import type { Version } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Icon, IconButton, Sentence, Spinner } from '../common/controls';
import { useValue } from '../common/hooks';
import { infoIcon } from '../common/icons';
import { momentLabel, sizeLabel, whenLabel } from '../common/measures';
import { downloadVersion } from '../diff/FileDiff';
import { FilePane, LayoutButtons } from '../diff/layout';
import { trans } from '../translation';
import { Choice, Choices } from '../views/Choices';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded, useRevision } from '../views/loading';
import type { TabProps } from '../views/tabs';
import { purge, restoreVersion } from './actions';
import { AuthorMark, Doubt } from './AuthorMark';
import { FolderHistory } from './FolderHistory';
import { Segments } from './Segments';
import { Slider } from './Slider';
import { isRenderable, type Mode, VersionView } from './VersionView';
import { authorLabel } from './words';

const AT_A_TIME = 1000;

/** `version` is the newest by default. `compare` is the version to show it against. */
export type FileHistoryArgs = { path: string; version?: string; compare?: string };

export function FileHistory({ args, go }: TabProps<FileHistoryArgs>) {
  const view = useView();
  const { client, files } = view;
  const { path } = args;
  const [limit, setLimit] = useState(AT_A_TIME);
  const [chosen, choose] = useState<Mode>(isRenderable(path) ? 'rendered' : 'changes');
  const { busy, run } = useActions();
  const loaded = useLoaded(
    useCallback(async () => {
      const { versions, next } = await client.api.get('/history/versions', { path, limit });
      return { versions: versions.toReversed(), more: next !== null };
    }, [client, path, limit]),
    useRevision(useCallback((paths: string[]) => paths.includes(path), [path]))
  );
  // `pick` must stay the same function, or each move of the slider would redraw every row.
  const latest = useRef(args);
  latest.current = args;
  const pick = useCallback(
    (id: string, compare: boolean) =>
      go({ ...latest.current, ...(compare ? { compare: id } : { version: id }) }),
    [go]
  );

  if (!loaded.value) {
    return <Pending of={loaded} />;
  }
  const { versions, more } = loaded.value;
  const newest = versions.at(-1);
  if (!newest) {
    return <NoVersions path={path} />;
  }
  const indexOf = (id?: string) => versions.findIndex(each => each.id === id);
  const at = indexOf(args.version) < 0 ? versions.length - 1 : indexOf(args.version);
  const version = versions[at]!;
  if (versions.findLast((each, index) => index <= at && each.type)?.type === 'folder') {
    return <FolderHistory path={path} versions={versions} />;
  }
  const pinned = indexOf(args.compare);
  const mode = pinned < 0 ? chosen : 'changes';
  const base = versions[pinned < 0 ? at - 1 : pinned];
  const onDisk = versions.findLast(each => !each.unsaved);
  const restorable =
    version !== onDisk && !version.deleted && (!version.unavailable || version.kept_whole);
  const restore = async () => {
    if (await restoreVersion(view, version, path)) {
      go({ path });
    }
  };

  return (
    <>
      <header className="jp-Agents-bar">
        {pinned >= 0 && (
          <Slider
            label={trans.__('Against')}
            versions={versions}
            at={pinned}
            onChange={({ id }) => pick(id, true)}
          />
        )}
        <Slider
          label={trans.__('Version')}
          versions={versions}
          at={at}
          // At the newest, the view follows the file as it changes.
          onChange={next => go({ ...args, version: next === newest ? undefined : next.id })}
        />
        <div>
          <Segments
            label={trans.__('Show')}
            choices={{
              rendered: isRenderable(path) && trans.__('Rendered'),
              source: trans.__('Source'),
              changes: trans.__('Changes'),
              compare: versions.length > 1 && trans.__('Compare')
            }}
            value={pinned < 0 ? chosen : 'compare'}
            onChange={(next: Mode | 'compare') => {
              const other = versions[at - 1] ?? newest;
              go({ ...args, compare: next === 'compare' ? other.id : undefined });
              choose(next === 'compare' ? 'changes' : next);
            }}
          />
          <span className="jp-Agents-fill">{busy && <Spinner />}</span>
          {more && (
            <Button onClick={() => setLimit(limit + AT_A_TIME)}>{trans.__('Load Older')}</Button>
          )}
          <IconButton
            icon={launchIcon}
            label={trans.__('Open the file')}
            disabled={onDisk?.deleted}
            onClick={() => run(trans.__('Could not open %1', path), () => files.open(path))}
          />
          <IconButton
            icon={infoIcon}
            label={trans.__('How was this version made?')}
            disabled={version.type !== 'file'}
            onClick={() =>
              void view.commands.execute(CommandIDs.origin, { path, version: version.id })
            }
          />
          <IconButton
            icon={downloadIcon}
            label={trans.__('Download this version')}
            disabled={version.type !== 'file' || !!version.unavailable}
            onClick={() => downloadVersion(client.api, version.id)}
          />
          <IconButton
            needs="admin"
            icon={deleteIcon}
            label={trans.__('Erase this file’s history…')}
            onClick={() =>
              run(trans.__('Could not erase it'), () => purge(view, path, !onDisk?.deleted))
            }
          />
          <Button
            needs="editor"
            primary
            disabled={!restorable}
            onClick={() => run(trans.__('Could not restore'), restore)}
          >
            {trans.__('Restore')}
          </Button>
        </div>
      </header>
      <Pending of={loaded} />
      <div className="jp-Agents-columns" data-optional>
        <nav>
          <Choices label={trans.__('Versions')} selected={version.id}>
            {versions.toReversed().map(each => (
              <Row
                key={each.id}
                version={each}
                selected={each === version}
                compared={each === versions[pinned]}
                pick={pick}
              />
            ))}
          </Choices>
        </nav>
        <FilePane path={path}>
          <header className="jp-Agents-bar">
            {pinned >= 0 && base && <Byline version={base} side="before" />}
            <Byline version={version} side={pinned < 0 ? undefined : 'after'}>
              {mode === 'changes' && <LayoutButtons />}
            </Byline>
            <Evidence version={version} />
          </header>
          <div className="jp-Agents-scroll" tabIndex={0}>
            <VersionView version={version} base={base} mode={mode} />
          </div>
        </FilePane>
      </div>
    </>
  );
}

function NoVersions({ path }: { path: string }) {
  const { client } = useView();
  const indexing = useValue(client.history)?.state === 'indexing';
  return (
    <div className="jp-Agents-empty">
      <Icon icon={historyIcon} />
      <h3>{trans.__('No versions of %1', path)}</h3>
      <p>
        {indexing
          ? trans.__('History is still indexing the project. They appear when it gets here.')
          : trans.__(
              'Its history was erased and starts again with its next change, or it is excluded: an environment, a cache, a credential store, or a pattern in .agentsignore.'
            )}
      </p>
    </div>
  );
}

/** What sets a version apart from an ordinary edit. */
function useRemark({ deleted, unsaved, renamed_from, author, parent, size }: Version): string {
  const remarks = [
    deleted && trans.__('deleted'),
    unsaved && trans.__('unsaved typing'),
    renamed_from && trans.__('renamed from %1', renamed_from),
    author.restore && trans.__('restored'),
    parent === null && trans.__('first version'),
    !deleted && sizeLabel(size)
  ];
  return remarks.filter(Boolean).join(' · ');
}

const Row = memo(function Row(props: {
  version: Version;
  selected: boolean;
  compared: boolean;
  pick: (id: string, compare: boolean) => void;
}) {
  const { version, selected, compared, pick } = props;
  return (
    <Choice
      selected={selected}
      data-compared={compared}
      title={trans.__('Shift-click to compare with this version')}
      onClick={event => pick(version.id, event.shiftKey)}
    >
      <AuthorMark author={version.author} />
      <span className="jp-Agents-twoLines">
        <span className="jp-Agents-line">{authorLabel(version.author)}</span>
        <small className="jp-Agents-line">
          {whenLabel(version.time)} · {useRemark(version)}
        </small>
      </span>
    </Choice>
  );
});

function Byline(props: { version: Version; side?: string; children?: React.ReactNode }) {
  const { version, side, children } = props;
  const { client, commands } = useView();
  const { author, path } = version;
  const { session, turn } = author;
  const title = useValue(client.sessions).get(session ?? '')?.title;
  const asked = author.kind === 'agent' && author.name && trans.__('for %1', author.name);
  const details = [asked, momentLabel(version.time), useRemark(version)];
  return (
    <div className="jp-Agents-byline" data-side={side}>
      <AuthorMark author={author} />
      <span className="jp-Agents-twoLines">
        <span>
          <b className="jp-Agents-line">{authorLabel(author)}</b>
          <Doubt author={author} />
        </span>
        <small className="jp-Agents-line">{details.filter(Boolean).join(' · ')}</small>
      </span>
      {title && turn && (
        <Button
          title={title}
          onClick={() => void commands.execute(CommandIDs.review, { session, turn, path })}
        >
          {trans.__('Show Turn')}
        </Button>
      )}
      {children}
    </div>
  );
}

/** How history knows who wrote a version: the command that the guard saw, or the cause of doubt. */
function Evidence({ version: { command, cause, deleted } }: { version: Version }) {
  return (
    (command || cause) && (
      <p className="jp-Agents-evidence" tabIndex={0}>
        {command && (
          <>
            {deleted ? trans.__('Deleted by') : trans.__('Written by')} <code>{command}</code>{' '}
          </>
        )}
        {cause && <Sentence text={cause} />}
      </p>
    )
  );
}

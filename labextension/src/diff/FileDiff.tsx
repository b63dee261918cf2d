/** Two states of one path, shown in the way that suits them. */
import { downloadIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useContext } from 'react';

import type { Api } from '../client/api';
import type { Diff, DiffOf, Hunk, Side } from '../client/types';
import { Button, Callout, Icon } from '../common/controls';
import { download } from '../common/download';
import { sizeLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { MarginsContext } from './margin';
import { METADATA, metadataChanged, NotebookDiff } from './Notebook';
import { Pair } from './Pair';
import { Picture } from './Picture';
import { Source, TextDiff } from './Text';

/** Draws the controls for one hunk or cell. */
export type PartBar = (id: string, name: string) => ReactNode;

/** The hunks or cells that can be chosen one by one. */
export function partsOf(diff: Diff): string[] {
  if (diff.type === 'notebook') {
    const cells = diff.cells.filter(cell => cell.status !== 'unchanged').map(cell => cell.id);
    return diff.before && diff.after && metadataChanged(diff) ? [...cells, METADATA] : cells;
  }
  return diff.type === 'text' ? diff.hunks.map(hunk => hunk.id) : [];
}

export function FileDiff({ diff, bar }: { diff: Diff; bar?: PartBar }) {
  const { before, after } = diff;
  const octal = (side: Side) => side.mode.toString(8);
  return (
    <>
      {before && after && before.mode !== after.mode && (
        <Callout
          level="info"
          text={trans.__('Its mode changed from `%1` to `%2`.', octal(before), octal(after))}
        />
      )}
      <Contents diff={diff} bar={bar} />
    </>
  );
}

function Contents({ diff, bar }: { diff: Diff; bar?: PartBar }) {
  const both = (draw: (side: Side, later: boolean) => ReactNode) => (
    <Pair
      before={diff.before && draw(diff.before, false)}
      after={diff.after && draw(diff.after, true)}
    />
  );
  switch (diff.type) {
    case 'text':
      return <Lines diff={diff} bar={bar} />;
    case 'notebook':
      return <NotebookDiff diff={diff} bar={bar} />;
    case 'image':
      return both(side => <Picture side={side} mime={diff.mime} path={diff.path} />);
    case 'binary':
      return (
        <>
          <Callout level="info" text={diff.reason} />
          {both(side => (
            <SizeAndDownload side={side} />
          ))}
        </>
      );
    case 'link':
      return both((_, later) => (
        <p>
          {trans.__('A link to')} <code>{later ? diff.after_target : diff.before_target}</code>
        </p>
      ));
    case 'folder':
      return both(side => (
        <p>{side.type === 'repository' ? trans.__('A git repository') : trans.__('A folder')}</p>
      ));
    case 'mode':
      return null;
  }
}

export function downloadVersion(api: Api, version: string): void {
  download(api.link('/history/versions/{version}/content', { version }));
}

export function SizeAndDownload({ side }: { side: Side }) {
  const { client } = useView();
  return (
    <div className="jp-Agents-actions">
      <span title={trans.__('%1 bytes', side.size.toLocaleString())}>{sizeLabel(side.size)}</span>
      {side.type === 'file' && side.stored && (
        <Button onClick={() => downloadVersion(client.api, side.version)}>
          <Icon icon={downloadIcon} />
          {trans.__('Download')}
        </Button>
      )}
    </div>
  );
}

function Lines({ diff, bar }: { diff: DiffOf<'text'>; bar?: PartBar }) {
  const { path, before_text: before, after_text: after, hunks } = diff;
  const margin = useContext(MarginsContext)?.of();
  const lineFeeds = (text: string) => text.replaceAll('\r\n', '\n');
  const notes = [
    diff.note,
    before === after && (after ? trans.__('The text is the same.') : trans.__('It is empty.')),
    before !== after &&
      lineFeeds(before) === lineFeeds(after) &&
      trans.__('Only the line endings changed.')
  ];
  const named = (hunk: Hunk) => {
    const [first, last] = [hunk.after_start + 1, hunk.after_end];
    const name = last > first ? trans.__('Lines %1–%2', first, last) : trans.__('Line %1', first);
    return (
      <>
        <span className="jp-Agents-line">{name}</span>
        {bar?.(hunk.id, name)}
      </>
    );
  };
  return (
    <>
      {notes.map(note => note && <Callout key={note} level="info" text={note} />)}
      {before && after ? (
        <TextDiff {...{ before, after, hunks, margin }} language={path} bar={bar && named} />
      ) : (
        (before || after) && (
          <Source
            text={before || after}
            language={path}
            tint={after ? 'added' : 'removed'}
            margin={margin}
          />
        )
      )}
    </>
  );
}

/** One changed path on one line: what happened to it, its name, and how many lines or files. */
import React from 'react';

import { isBulk } from '../client/changes';
import type { Change } from '../client/types';
import { filesLabel, sizeLabel } from '../common/measures';
import { trans } from '../translation';
import { PathName } from '../views/PathName';
import { doubtLabel } from './marks';

type Shown = Pick<Change, 'path' | 'kind' | 'added' | 'removed'> & Partial<Change>;

export function ChangeLine({ change }: { change: Shown }) {
  const { path, kind, added, removed } = change;
  const kindLabel = {
    added: trans.__('Added'),
    modified: trans.__('Modified'),
    deleted: trans.__('Deleted')
  }[kind];
  return (
    <span className="jp-Agents-changeLine">
      <span
        className="jp-Agents-kind"
        data-kind={kind}
        role="img"
        aria-label={kindLabel}
        title={kindLabel}
      >
        {kindLabel[0]}
      </span>
      <PathName path={path} />
      {change.certainty === 'ambiguous' && (
        <span
          className="jp-Agents-badge"
          title={trans.__(
            '%1 Undo skips it unless you tick it.',
            doubtLabel(change.cause).replaceAll('`', '')
          )}
        >
          {trans.__('ambiguous')}
        </span>
      )}
      {isBulk({ files: change.files, type: change.type ?? 'file' }) && (
        <small>{filesLabel(change.files ?? 0)}</small>
      )}
      {!!change.size && <small>{sizeLabel(change.size)}</small>}
      {!!added && <ins>+{added.toLocaleString()}</ins>}
      {!!removed && <del>−{removed.toLocaleString()}</del>}
    </span>
  );
}

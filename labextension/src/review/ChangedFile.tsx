/** One file in a turn's card of changes, which opens to its diff. */
import type { TranslationBundle } from '@jupyterlab/translation';
import { launchIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { Change, Patch } from '../client/types';
import { Button, Callout, Disclosure, IconButton, Spinner } from '../common/controls';
import { messageOf } from '../common/words';
import { DiffView } from './DiffView';

export function ChangedFile(props: {
  change: Change;
  undone: boolean;
  loadDiff: () => Promise<Patch>;
  onOpen: () => void;
  trans: TranslationBundle;
}) {
  const { change, undone, loadDiff, onOpen, trans } = props;
  const { path, kind, added, removed } = change;
  const [open, setOpen] = useState(false);
  const [diff, setDiff] = useState<Patch | { error: string }>();

  const load = () => {
    setDiff(undefined);
    loadDiff().then(setDiff, error => setDiff({ error: messageOf(error) }));
  };
  const kindLabel = {
    added: trans.__('Added'),
    modified: trans.__('Modified'),
    deleted: trans.__('Deleted')
  }[kind];
  const gone = kind === (undone ? 'added' : 'deleted');
  const slash = path.lastIndexOf('/');

  return (
    <li className="jp-Agents-change" data-undone={undone}>
      <div>
        <Disclosure
          open={open}
          onToggle={wanted => {
            setOpen(wanted);
            if (wanted && !diff) {
              load();
            }
          }}
        >
          <span
            className="jp-Agents-kind"
            data-kind={kind}
            role="img"
            aria-label={kindLabel}
            title={kindLabel}
          >
            {kindLabel[0]}
          </span>
          <span className="jp-Agents-line" title={path}>
            <span className="jp-Agents-fileName">{path.slice(slash + 1)}</span>{' '}
            {slash > 0 && <small>{path.slice(0, slash)}</small>}
          </span>
          {change.certainty === 'ambiguous' && (
            <span
              className="jp-Agents-badge"
              title={trans.__(
                'Something else was at work too, so this may not be the agent’s change. Undo skips it unless you include it.'
              )}
            >
              {trans.__('ambiguous')}
            </span>
          )}
          {!!added && <ins>+{added}</ins>}
          {!!removed && <del>−{removed}</del>}
        </Disclosure>
        <IconButton
          icon={launchIcon}
          label={trans.__('Open %1', path)}
          disabled={gone}
          onClick={onOpen}
        />
      </div>
      {open &&
        (!diff ? (
          <p className="jp-Agents-progress">
            <Spinner /> {trans.__('Loading the diff…')}
          </p>
        ) : 'error' in diff ? (
          <Callout level="error" text={diff.error}>
            <Button onClick={load}>{trans.__('Try Again')}</Button>
          </Callout>
        ) : (
          <DiffView patch={diff} trans={trans} />
        ))}
    </li>
  );
}

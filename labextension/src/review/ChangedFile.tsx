/** One file in a turn's card of changes, which opens to its diff if it has one. */
import { launchIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { hasVersions } from '../client/changes';
import { messageOf } from '../client/errors';
import type { Change, Patch } from '../client/types';
import { Button, Callout, Disclosure, IconButton, Progress, Sentence } from '../common/controls';
import { PatchView } from '../diff/PatchView';
import { trans } from '../translation';
import { ChangeLine } from './ChangeLine';
import { doubtLabel } from './marks';

export function ChangedFile(props: {
  change: Change;
  undone: boolean;
  loadDiff: () => Promise<Patch>;
  onOpen: () => void;
}) {
  const { change, undone, loadDiff, onOpen } = props;
  const { path, kind } = change;
  const [open, setOpen] = useState(false);
  const [diff, setDiff] = useState<Patch | { error: string }>();

  const load = () => {
    setDiff(undefined);
    loadDiff().then(setDiff, error => setDiff({ error: messageOf(error) }));
  };
  const gone = kind === (undone ? 'added' : 'deleted');

  return (
    <li className="jp-Agents-change" data-undone={undone}>
      {hasVersions(change) ? (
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
            <ChangeLine change={change} />
          </Disclosure>
          <IconButton
            icon={launchIcon}
            label={trans.__('Open %1', path)}
            disabled={gone}
            onClick={onOpen}
          />
        </div>
      ) : (
        <div className="jp-Agents-wholeChange">
          <ChangeLine change={change} />
        </div>
      )}
      {change.note && (
        <p className="jp-Agents-changeNote">
          <Sentence text={change.note} />
        </p>
      )}
      {(open || !hasVersions(change)) && change.certainty === 'ambiguous' && (
        <p className="jp-Agents-changeNote">
          <Sentence text={doubtLabel(change.cause)} />
        </p>
      )}
      {open &&
        (!diff ? (
          <Progress>{trans.__('Loading the diff…')}</Progress>
        ) : 'error' in diff ? (
          <Callout level="error" text={diff.error}>
            <Button onClick={load}>{trans.__('Try Again')}</Button>
          </Callout>
        ) : (
          <PatchView patch={diff} />
        ))}
    </li>
  );
}

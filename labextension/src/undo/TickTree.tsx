/** Paths as a tree with a tick for each file and folder. Only what is open is drawn. */
import React, { type ReactNode, useContext, useMemo, useState } from 'react';

import { isBulk } from '../client/changes';
import { Disclosure, Sentence, Spinner } from '../common/controls';
import { filesLabel } from '../common/measures';
import { Paged } from '../common/PathList';
import { trans } from '../translation';
import { type Branch, branchesOf, isTicked, type Item, type Ticks } from './ticks';
import { actionLabel, countLabel, ForwardContext, isForGood } from './words';

/** A folder with more items than this starts closed. */
const OPEN_UP_TO = 8;

export interface Ticking {
  ticks: Ticks;
  /** Without this handler the boxes are disabled. */
  onTick?: (items: Item[], on: boolean) => void;
  /** Loads the entries of a folder that is listed once for its many files. */
  onUnfold?: (folder: string) => Promise<unknown>;
}

/** One tick for all of `items`, which shows when only some of them are ticked. */
export function Tick(props: Ticking & { items: Item[]; children: ReactNode }) {
  const { items, ticks, onTick, children } = props;
  const count = items.filter(item => isTicked(ticks, item)).length;
  return (
    <label className="jp-Agents-tick">
      <input
        type="checkbox"
        checked={count === items.length}
        ref={box => void (box && (box.indeterminate = count > 0 && count < items.length))}
        disabled={!onTick}
        onChange={event => onTick?.(items, event.target.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

export function TickTree(props: Ticking & { items: Item[]; folder?: string }) {
  const { items, folder, ...ticking } = props;
  const branches = useMemo(() => branchesOf(items, folder), [items, folder]);
  return (
    <Paged className="jp-Agents-tree" entries={branches}>
      {branch => <Row key={branch.path} branch={branch} {...ticking} />}
    </Paged>
  );
}

function Row({ branch, ...ticking }: Ticking & { branch: Branch }) {
  const forward = useContext(ForwardContext);
  const { path, name, items, own } = branch;
  const [open, setOpen] = useState(items.length <= OPEN_UP_TO && !items.some(isFolded));
  const [loading, setLoading] = useState(false);
  const folded = !!own && isFolded(own);
  const { action, obstacle } = own ?? {};
  const holder = items.length > 1 || folded;
  const toggle = async (opening: boolean) => {
    setOpen(opening);
    if (opening && folded && !loading) {
      setLoading(true);
      await ticking.onUnfold?.(path);
      setLoading(false);
    }
  };
  const note = obstacle ?? action?.note;
  return (
    <li>
      <div>
        <Tick items={items} {...ticking}>
          <code>{holder || action?.type === 'folder' ? `${name}/` : name}</code>
          {action && !folded && (
            <span className="jp-Agents-muted"> {actionLabel(action, forward)}</span>
          )}
          {action && isBulk(action) && (
            <span className="jp-Agents-muted"> ({filesLabel(action.files ?? 0)})</span>
          )}
          {items.some(item => item.action?.kept) && (
            <>
              {' '}
              <span className="jp-Agents-badge">{trans.__('marked Kept')}</span>
            </>
          )}
        </Tick>
        {holder && (
          <Disclosure open={open} onToggle={opening => void toggle(opening)}>
            {countLabel(items.map(item => item.action))}
          </Disclosure>
        )}
        {loading && <Spinner />}
      </div>
      {note && (
        <p data-for-good={isForGood(action)}>
          <Sentence text={note} />
        </p>
      )}
      {holder && open && <TickTree items={items} folder={path} {...ticking} />}
    </li>
  );
}

function isFolded({ action }: Item): boolean {
  return !!action?.folded;
}

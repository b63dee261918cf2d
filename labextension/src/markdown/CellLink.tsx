/** A cell's name as a link to it. While its notebook is open, the name follows what that shows. */
import { caretRightIcon } from '@jupyterlab/ui-components';
import React, { type ComponentProps, useId, useSyncExternalStore } from 'react';

import type { NamedCell } from '../client/types';
import { type Disclosure, Icon } from '../common/controls';
import type { CellPlace } from '../documents/cells';
import { useSurroundings } from './context';
import { FileLink } from './Link';

export function useCellName(path: string, place: CellPlace): string | undefined {
  const { files } = useSurroundings();
  const { cells } = files;
  return useSyncExternalStore(cells.revision.subscribe, () =>
    cells.nameOf(files.located(path), place)
  );
}

export function CellLink({ cell }: { cell: NamedCell }) {
  return (
    <FileLink path={cell.path} cell={cell}>
      {useCellName(cell.path, cell) ?? cell.name}
    </FileLink>
  );
}

/** A title from the server, in which a cell's name or a count of cells links to the first cell. */
export function LinkedTitle({ title, cells = [] }: { title: string; cells?: NamedCell[] }) {
  const [first, second] = cells;
  const several = /^\S+ (\d+ cells|all cells)/.exec(title)?.[1];
  const words = several ?? (second ? undefined : first?.name);
  const at = words ? title.indexOf(words) : -1;
  if (!first || !words || at < 0) {
    return title;
  }
  return (
    <>
      {title.slice(0, at)}
      {several ? (
        <FileLink path={first.path} cell={first}>
          {several}
        </FileLink>
      ) : (
        <CellLink cell={first} />
      )}
      {title.slice(at + words.length)}
    </>
  );
}

/** A `Disclosure` whose line may hold links, which a button cannot. The button lies beneath. */
export function LinkedDisclosure({ open, onToggle, children }: ComponentProps<typeof Disclosure>) {
  const id = useId();
  return (
    <div id={id} className="jp-Agents-disclosure jp-Agents-linkedDisclosure" data-open={open}>
      <button
        type="button"
        aria-labelledby={id}
        aria-expanded={open}
        onClick={() => onToggle(!open)}
      />
      {children}
      <span className="jp-Agents-caret">
        <Icon icon={caretRightIcon} />
      </span>
    </div>
  );
}

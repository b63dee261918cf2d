/** The packages that were installed, removed or given another version. */
import React from 'react';

import type { PackageChange } from '../client/types';
import { trans } from '../translation';
import { Paged } from './PathList';

/** The same changes, the other way round, as an undo makes them. */
export function reversed(packages: readonly PackageChange[]): PackageChange[] {
  return packages.map(({ name, before, after }) => ({ name, before: after, after: before }));
}

export function Packages(props: { packages: readonly PackageChange[]; undone?: boolean }) {
  const { packages, undone } = props;
  const versions = ({ before, after }: PackageChange) =>
    before === null
      ? trans.__('%1 installed', after)
      : after === null
        ? trans.__('%1 removed', before)
        : `${before} → ${after}`;
  return (
    <Paged className="jp-Agents-packages" entries={packages}>
      {(change, at) => (
        <li key={at}>
          {change.name} <span className="jp-Agents-muted">{versions(change)}</span>
          {undone && <span className="jp-Agents-badge">{trans.__('undone')}</span>}
        </li>
      )}
    </Paged>
  );
}

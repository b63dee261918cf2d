/** A path with its name first, since that is what is left when it is cut short. */
import React from 'react';

export function PathName({ path }: { path: string }) {
  const slash = path.lastIndexOf('/');
  return (
    <span className="jp-Agents-line" title={path}>
      <span className="jp-Agents-fileName">{path.slice(slash + 1)}</span>{' '}
      {slash > 0 && <small>{path.slice(0, slash)}</small>}
    </span>
  );
}

/** A path with the file's name first, so that the name survives when the line is cut short. */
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

/** What a turn changed besides the project's files, under a heading of its own. */
import React, { type ReactNode } from 'react';

export function Apart({ heading, children }: { heading: string; children: ReactNode }) {
  return (
    <div className="jp-Agents-apart" role="group" aria-label={heading}>
      <h4 aria-hidden>{heading}</h4>
      {children}
    </div>
  );
}

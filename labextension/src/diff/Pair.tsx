/** Before and after, for what cannot be compared by line. */
import React, { type ReactNode } from 'react';

import { trans } from '../translation';

export function Pair({ before, after }: { before: ReactNode; after: ReactNode }) {
  const sides = [
    ['before', trans.__('Before'), before],
    ['after', trans.__('After'), after]
  ] as const;
  return (
    <div className="jp-Agents-pair">
      {sides.map(
        ([side, caption, content]) =>
          content && (
            <figure key={side} data-side={side} aria-label={caption}>
              <figcaption>{caption}</figcaption>
              {content}
            </figure>
          )
      )}
    </div>
  );
}

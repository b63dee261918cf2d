/** What an agent did with git during a turn. */
import React from 'react';

import type { GitOperation } from '../client/types';
import { Paged } from '../common/PathList';
import { trans } from '../translation';
import { Apart } from './Apart';

export function GitOperations({ operations }: { operations: readonly GitOperation[] }) {
  return (
    operations.length > 0 && (
      <Apart heading={trans.__('Git')}>
        <Paged className="jp-Agents-packages" entries={operations}>
          {({ text, commit }, at) => (
            <li key={at}>
              {text} {commit && <code className="jp-Agents-muted">{commit.slice(0, 7)}</code>}
            </li>
          )}
        </Paged>
      </Apart>
    )
  );
}

/** Tells of an undo or a redo whose turn's card lies further up, where nobody may be looking. */
import React from 'react';

import type { RowOf } from '../client/rows';
import { Callout } from '../common/controls';
import { firstNames } from '../common/words';
import { trans } from '../translation';

const NAMED = 4;

export function EarlierUndo({ row }: { row: RowOf<'earlierUndo'> }) {
  const { author, redo, paths, variables } = row;
  const names = [...paths, ...variables].map(name => `\`${name}\``);
  const which = firstNames(names, NAMED, false);
  return (
    <Callout
      level="info"
      text={
        redo
          ? trans.__('%1 redid earlier changes to %2.', author.name, which)
          : trans.__('%1 undid earlier changes to %2.', author.name, which)
      }
    />
  );
}

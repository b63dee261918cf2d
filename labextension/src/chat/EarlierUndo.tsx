/** Tells of an undo or a redo whose turn's card lies further up, where nobody may be looking. */
import React from 'react';

import type { RowOf } from '../client/rows';
import { CommandIDs } from '../common/commands';
import { Button, Callout } from '../common/controls';
import { useChat } from '../panels/context';
import { trans } from '../translation';

const NAMED = 4;

export function EarlierUndo({ row }: { row: RowOf<'earlierUndo'> }) {
  const { id: session, commands } = useChat();
  const { author, redo, paths, variables, turns } = row;
  const names = [...paths, ...variables];
  const first = names
    .slice(0, NAMED)
    .map(name => `\`${name}\``)
    .join(', ');
  const which = names.length > NAMED ? trans.__('%1 and more', first) : first;
  const turn = turns.length === 1 ? turns[0] : undefined;
  return (
    <Callout
      level="info"
      text={
        redo
          ? trans.__('%1 redid earlier changes to %2.', author.name, which)
          : trans.__('%1 undid earlier changes to %2.', author.name, which)
      }
    >
      {paths.length > 0 && (
        <Button onClick={() => commands.execute(CommandIDs.review, { session, turn })}>
          {trans.__('Show')}
        </Button>
      )}
    </Callout>
  );
}

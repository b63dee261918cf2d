/** The turns that a rewind abandoned, folded into one line, with the way to bring them back. */
import React, { useState } from 'react';

import type { Fold } from '../client/folds';
import type { Session } from '../client/types';
import { Button, Disclosure } from '../common/controls';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { isRewound, undoRewind } from './rewinding';
import { RowView } from './RowView';

/** @param found The key of the row that a search led to, which opens the fold. */
export function Rewound(props: { fold: Fold; session: Session; found: string | undefined }) {
  const { fold, session, found } = props;
  const { rewind, rows } = fold;
  const chat = useChat();
  const [chosen, choose] = useState<{ open: boolean; found?: string }>({ open: false });
  const open = (chosen.found !== found && rows.some(row => row.key === found)) || chosen.open;
  const first = rows.find(row => row.type === 'prompt');
  const label = trans.__('Rewound by %1', rewind.author.name);
  return (
    <section className="jp-Agents-rewound" aria-label={label}>
      <header>
        <Disclosure open={open} onToggle={next => choose({ open: next, found })}>
          <span className="jp-Agents-line">
            {first ? trans.__('Rewound: %1', first.event.text.slice(0, 200)) : label}
          </span>
        </Disclosure>
        {!isRewound(session, rewind.after ?? '') && (
          <Button
            needs="editor"
            onClick={() => attempt(trans.__('Could not undo the rewind'), undoRewind(chat, rewind))}
          >
            {trans.__('Undo Rewind')}
          </Button>
        )}
      </header>
      {open &&
        rows.map(row => (
          <RowView
            key={row.key}
            row={row}
            found={row.key === found}
            latest={false}
            waiting={false}
          />
        ))}
    </section>
  );
}

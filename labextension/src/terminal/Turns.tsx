/** The strip beside a terminal: its turns, newest first, each with its changed files. */
import React, { useState } from 'react';

import { QueueHold } from '../chat/QueueHold';
import { RowView } from '../chat/RowView';
import type { Row } from '../client/rows';
import type { Transcript } from '../client/transcript';
import { Button, Callout, Disclosure, Spinner } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { useChat } from '../panels/context';
import { trans } from '../translation';

const AT_A_TIME = 30;

export function Turns({ transcript }: { transcript: Transcript }) {
  const { id, client } = useChat();
  const { rows, loaded, earlier, error } = useValue(transcript.view);
  const session = useSession(client, id);
  const [shown, setShown] = useState(AT_A_TIME);

  const byTurn = new Map<string, Row[]>();
  // Here each turn is a card of its own, which says what is undone.
  for (const row of rows.filter(({ type }) => type !== 'earlierUndo')) {
    const key = row.turn ?? row.key;
    byTurn.set(key, [...(byTurn.get(key) ?? []), row]);
  }
  // Every Enter makes a turn, and most of them, such as a choice in a menu, leave nothing to see.
  const turns = [...byTurn]
    .filter(
      ([turn, own]) =>
        turn === session?.running ||
        own.some(row => !row.turn || ['prompt', 'changes', 'artifacts', 'end'].includes(row.type))
    )
    .reverse();
  const more = () => {
    setShown(shown + AT_A_TIME);
    if (turns.length < shown + AT_A_TIME) {
      void transcript.load();
    }
  };

  return (
    <section className="jp-Agents-turns" aria-label={trans.__('Turns')} tabIndex={0}>
      {error && <Callout level="error" text={error} />}
      {session && session.queue.length > 0 && (
        <small>
          {trans._n('%1 prompt is queued', '%1 prompts are queued', session.queue.length)}
        </small>
      )}
      <QueueHold />
      {loaded && turns.length === 0 && (
        <p className="jp-Agents-muted">
          {trans.__('Files that the agent changes are listed here, to review or undo.')}
        </p>
      )}
      {turns.slice(0, shown).map(([turn, own]) => (
        <Turn key={turn} rows={own} running={turn === session?.running} />
      ))}
      {(earlier !== null || turns.length > shown) && (
        <Button onClick={more}>{trans.__('Earlier Turns')}</Button>
      )}
    </section>
  );
}

function Turn({ rows, running }: { rows: Row[]; running: boolean }) {
  const [open, setOpen] = useState(false);
  const [first] = rows;
  const opening = first?.type === 'prompt' || first?.type === 'notice' ? first.event : null;
  const output = rows.map(row => (row.type === 'text' ? row.text : '')).join('');
  const changed = rows.find(row => row.type === 'changes')?.event;
  const title =
    opening?.type === 'prompt'
      ? `${opening.author.name}: ${opening.text.slice(0, 1000)}`
      : changed?.title && changed.author
        ? `${changed.author.name}: ${changed.title}`
        : opening?.text.replace(/\.$/, '');
  const heading = opening && (
    <>
      {running && <Spinner />}
      <span className="jp-Agents-turnTitle" title={title}>
        {title?.slice(0, 200)}
      </span>
      <time dateTime={opening.time}>
        {new Date(opening.time).toLocaleTimeString([], { timeStyle: 'short' })}
      </time>
    </>
  );
  return (
    <article>
      {output ? (
        <Disclosure open={open} onToggle={setOpen}>
          {heading ?? trans.__('Output')}
        </Disclosure>
      ) : (
        <header>{heading}</header>
      )}
      {open && (
        <pre role="group" tabIndex={0} aria-label={trans.__('Output')}>
          {output}
        </pre>
      )}
      {rows
        .slice(opening ? 1 : 0)
        .map(
          row =>
            row.type !== 'text' && (
              <RowView key={row.key} row={row} latest={false} waiting={false} />
            )
        )}
    </article>
  );
}

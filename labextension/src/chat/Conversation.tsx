/** The scrolling part of the chat: the transcript's rows, and what is happening after the last. */
import React, { type RefObject } from 'react';

import { type Fold, folded } from '../client/folds';
import type { Row } from '../client/rows';
import { sectioned } from '../client/sections';
import type { Transcript } from '../client/transcript';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, Progress } from '../common/controls';
import { whereItWorks } from '../common/environments';
import { useNow, useSession, useValue } from '../common/hooks';
import { agentIcon } from '../common/icons';
import { durationLabel } from '../common/measures';
import { historyLabel } from '../common/words';
import { Launching } from '../launch/LaunchSteps';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { useNearSections } from './nearSections';
import { Rewound } from './Rewound';
import { RowView } from './RowView';
import { Scroller } from './Scroller';
import { useSearchMatch } from './searchMatch';

export function Conversation(props: { transcript: Transcript; scroller: RefObject<Scroller> }) {
  const { transcript, scroller } = props;
  const { id, client, commands } = useChat();
  const session = useSession(client, id);
  const { rows, loaded, earlier, unloaded, error } = useValue(transcript.view);
  const found = useSearchMatch(id, transcript, scroller);
  const sections = sectioned(folded(rows, session?.rewinds ?? []));
  const sizes = new Map(
    [
      ...[...sections].map(([number, own]) => [number, own.length] as const),
      ...[...unloaded].map(([number, { rows }]) => [number, rows] as const).filter(([, n]) => n > 0)
    ].sort((one, other) => one[0] - other[0])
  );
  const isFound = (row: Row | Fold): boolean =>
    row.type === 'fold' ? row.rows.some(isFound) : row.key === found;
  const foundIn = found ? [...sections].find(([, own]) => own.some(isFound))?.[0] : undefined;
  const { isNear, heightOf, look } = useNearSections(transcript, scroller, sizes, foundIn);
  if (!session) {
    return null;
  }

  const last = rows.findLast(row => row.type !== 'earlierUndo');
  const quiet = session.running === null && session.queue.every(({ held }) => held);
  const fresh =
    loaded && earlier === null && unloaded.size === 0 && rows.every(row => row.type === 'notice');
  const failure = session.state === 'failed' ? session.error : null;
  const toldAlready =
    (last?.type === 'end' && last.event.error === failure) ||
    (last?.type === 'notice' && last.event.text === failure);
  const restart = (
    <Button needs="editor" onClick={() => commands.execute(CommandIDs.restart, { id })}>
      {trans.__('Restart Agent')}
    </Button>
  );
  const waitingCalls = new Set(session.requests.map(request => request.call));
  const draw = (row: Row | Fold) =>
    row.type === 'fold' ? (
      <Rewound key={`rewind:${row.rewind.id}`} fold={row} {...{ session, found }} />
    ) : (
      <RowView
        key={row.key}
        row={row}
        found={row.key === found}
        latest={row === last && (row.type === 'end' ? quiet : row.turn === session.running)}
        waiting={row.type === 'tool' && waitingCalls.has(row.event.call)}
      />
    );
  const drawn = [...sizes.keys()].filter(number => isNear(number) && !unloaded.has(number));
  const loading = (retry: () => Promise<void>) =>
    error ? (
      <Callout level="error" text={trans.__('Could not load the transcript: %1', error)}>
        <Button onClick={() => void retry()}>{trans.__('Try Again')}</Button>
      </Callout>
    ) : (
      <Progress>{trans.__('Loading the transcript…')}</Progress>
    );

  return (
    <Scroller
      ref={scroller}
      layout={`${earlier} ${unloaded.size} ${drawn.join()}`}
      onMove={look}
      onNearTop={() => void (earlier === null || error || transcript.load())}
    >
      {(error || !loaded || earlier !== null) &&
        loading(() => transcript.load().then(() => transcript.reload()))}
      {fresh && quiet && !failure && <Welcome session={session} />}
      {/* Rows are not inside their section, so one that comes to lie in another keeps its state. */}
      {[...sizes.keys()].flatMap(number => {
        const empty = !drawn.includes(number);
        return [
          <div
            key={`section:${number}`}
            data-section={number}
            style={empty ? { height: heightOf(number) } : undefined}
          >
            {empty && isNear(number) && loading(() => transcript.reload())}
          </div>,
          ...(empty ? [] : (sections.get(number) ?? []).map(draw))
        ];
      })}
      <Launching session={session} client={client} />
      {failure && loaded && !toldAlready && (
        <div role="alert">
          <Callout level="error" text={failure}>
            {restart}
          </Callout>
        </div>
      )}
      {failure && toldAlready && last.type === 'notice' && (
        <div className="jp-Agents-actions">{restart}</div>
      )}
      {loaded && quiet && !failure && (fresh || session.scripted) && (
        <Suggestions prompts={session.suggestions} />
      )}
      <Busy session={session} />
    </Scroller>
  );
}

function Welcome({ session }: { session: Session }) {
  return (
    <div className="jp-Agents-empty">
      <Icon icon={agentIcon} />
      <h3>{trans.__('What should %1 do?', session.agent_title)}</h3>
      <p>{whereItWorks(session)}</p>
      {session.scripted && (
        <p>
          {trans.__(
            'This session uses a scripted model: the program is real, but the replies are fixed.'
          )}
        </p>
      )}
    </div>
  );
}

function Suggestions({ prompts }: { prompts: string[] }) {
  const { send, focusPrompt } = useChat();
  return (
    prompts.length > 0 && (
      <div
        className="jp-Agents-suggestions"
        role="group"
        aria-label={trans.__('Suggested prompts')}
      >
        {prompts.map(prompt => (
          <Button
            needs="editor"
            key={prompt}
            onClick={() => {
              focusPrompt();
              return send(prompt);
            }}
          >
            {prompt}
          </Button>
        ))}
      </div>
    )
  );
}

/** Says what the session is busy with. */
function Busy({ session }: { session: Session }) {
  const { client } = useChat();
  const history = useValue(client.history);
  const { state, running_since: since } = session;
  if (state !== 'working') {
    return null;
  }
  const text = history?.state === 'indexing' ? historyLabel(history) : trans.__('Working…');
  return <TimedProgress text={text} since={since} />;
}

function TimedProgress({ text, since }: { text: string; since: string | null }) {
  const now = useNow(1000);
  const seconds = since ? Math.round((now - Date.parse(since)) / 1000) : 0;
  return (
    <Progress>
      {text}
      {seconds >= 3 && <small>{durationLabel(seconds)}</small>}
    </Progress>
  );
}

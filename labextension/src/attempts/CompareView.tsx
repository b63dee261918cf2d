/** The attempts at one prompt, side by side: a column each, with a row for each changed file. */
import { Widget } from '@lumino/widgets';
import React, { type CSSProperties, useCallback, useEffect, useRef, useState } from 'react';

import { ChatWidget } from '../chat/widget';
import type { Comparison } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout } from '../common/controls';
import { useNow, useValue } from '../common/hooks';
import { dayLabel } from '../common/measures';
import type { Pointers } from '../documents/pointers';
import type { SessionPanels } from '../panels/panels';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, type Run, useActions, useLoaded, useRevision } from '../views/loading';
import type { TabProps } from '../views/tabs';
import { FileRows } from './FileRows';
import { Heading } from './Heading';

/** While an agent works, its time and its files are read again this often. */
const BUSY_REFRESH_MS = 3000;
const FILES_AT_A_TIME = 50;
const FILES_OPEN = 10;

export type CompareArgs = { attempts: string };

export function compareView(pointers: Pointers, panels: SessionPanels) {
  return function CompareView({ args: { attempts } }: TabProps<CompareArgs>) {
    const { client, visible } = useView();
    const rivals = [...useValue(client.sessions).values()].filter(
      each => each.attempt?.id === attempts
    );
    const atWork = rivals.some(({ state, attempt }) => state === 'working' && !attempt?.kept);
    const [now, shown] = [useNow(BUSY_REFRESH_MS), useValue(visible)];
    const states = rivals.map(each => [each.state, each.running, each.archived, each.has_copy]);
    const loaded = useLoaded(
      useCallback(() => client.api.get('/attempts/{attempts}', { attempts }), [client, attempts]),
      JSON.stringify([useRevision(), states, atWork && shown && now])
    );
    const actions = useActions();
    const run: Run = (failure, action) =>
      actions.run(failure, () => action().finally(loaded.reload));
    const all = loaded.value;
    if (!all) {
      return <Pending of={loaded} />;
    }
    return (
      <>
        <Toolbar all={all} run={run} />
        <Pending of={loaded} />
        <div className="jp-Agents-scroll" tabIndex={0}>
          <div
            className="jp-Agents-compare"
            style={{ '--jp-agents-rivals': all.results.length } as CSSProperties}
          >
            <div className="jp-Agents-rivals">
              {all.results.map(result => (
                <div
                  key={result.session}
                  role="group"
                  aria-label={trans.__('Attempt %1', result.number)}
                >
                  <Heading {...{ all, result, run }} />
                </div>
              ))}
            </div>
            {all.results.map(({ session, number }) => (
              <Chat key={session} id={session} {...{ number, pointers, panels }} />
            ))}
            <Files all={all} run={run} />
          </div>
        </div>
      </>
    );
  };
}

function Toolbar({ all, run }: { all: Comparison; run: Run }) {
  const { client, commands } = useView();
  const { id: attempts, results, session } = all;
  const known = useValue(client.sessions);
  const until = results.flatMap(each => each.kept_until ?? []).sort()[0];
  const putAway = () => client.api.post('/attempts/{attempts}/put-away', { attempts });
  return (
    <header className="jp-Agents-bar">
      <div>
        <p className="jp-Agents-prompted" title={all.text.slice(0, 2000)}>
          {all.text.slice(0, 2000)}
        </p>
        {session && known.has(session) && (
          <Button onClick={() => commands.execute(CommandIDs.open, { id: session })}>
            {trans.__('Earlier Conversation')}
          </Button>
        )}
        {results.some(each => each.standing === 'open') && (
          <Button
            needs="editor"
            title={trans.__('Stop and archive them. Their files can still be taken for a while.')}
            onClick={() => run(trans.__('Could not put the attempts away'), putAway)}
          >
            {all.kept ? trans.__('Put the Rest Away') : trans.__('Keep None')}
          </Button>
        )}
      </div>
      {until && (
        <small>
          {trans.__('Copies that are put away are deleted by %1 at the latest.', dayLabel(until))}
        </small>
      )}
    </header>
  );
}

/** The session's own chat, so that it can be read, answered and prompted as anywhere else. */
function Chat(props: { id: string; number: number; pointers: Pointers; panels: SessionPanels }) {
  const { id, number, pointers, panels } = props;
  const { client, commands, files, languages, typesetter } = useView();
  const host = useRef<HTMLElement>(null);
  useEffect(() => {
    const renderers = { files, languages, typesetter };
    const chat = new ChatWidget({ id, client, commands, pointers, beside: true }, renderers);
    Widget.attach(chat, host.current!);
    panels.elsewhere.set(chat.node, id);
    return () => {
      panels.elsewhere.delete(chat.node);
      chat.dispose();
    };
  }, [id, client, commands, pointers, panels, files, languages, typesetter]);
  return (
    <section
      ref={host}
      className="jp-Agents-rivalChat"
      aria-label={trans.__('Conversation of attempt %1', number)}
    />
  );
}

function Files({ all, run }: { all: Comparison; run: Run }) {
  const [asked, setAsked] = useState(FILES_AT_A_TIME);
  const { results } = all;
  const counts = new Map<string, number>();
  for (const { path } of results.flatMap(each => each.changes)) {
    counts.set(path, (counts.get(path) ?? 0) + 1);
  }
  // What shows a result comes first, and then what most of them changed.
  const rank = (path: string) =>
    (/\.(ipynb|png|jpe?g|gif|svg|webp)$/i.test(path) ? results.length : 0) + counts.get(path)!;
  const paths = [...counts.keys()].sort((a, b) => rank(b) - rank(a) || a.localeCompare(b));
  const unlisted = results.some(each => each.total > each.changes.length);
  return (
    <>
      {paths.slice(0, asked).map((path, at) => (
        <FileRows key={path} {...{ all, path, run }} startsOpen={at < FILES_OPEN} />
      ))}
      <footer>
        {paths.length === 0 && (
          <Callout
            level="info"
            text={
              results.find(each => each.unavailable)?.unavailable ??
              trans.__('Files appear here as the attempts change them.')
            }
          />
        )}
        {paths.length > asked ? (
          <Button onClick={() => setAsked(asked + FILES_AT_A_TIME)}>
            {trans.__('%1 more…', paths.length - asked)}
          </Button>
        ) : (
          unlisted && (
            <Callout level="info" text={trans.__('Only each attempt’s first 1,000 are listed.')} />
          )
        )}
      </footer>
    </>
  );
}

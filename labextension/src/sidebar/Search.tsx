/** The sidebar's search: a box, and in place of the list of sessions, what it finds. */
import { Time } from '@jupyterlab/coreutils';
import React, { type ReactNode, useEffect, useState } from 'react';

import { matchToShow } from '../chat/searchMatch';
import { messageOf } from '../client/errors';
import type { Reply } from '../client/routes';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Progress } from '../common/controls';
import { useValue } from '../common/hooks';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';

type Page = Reply<'/search'>;
type Match = Page['matches'][number];

const TYPING_PAUSE_MS = 200;
const NOTHING: Page = { titles: [], matches: [], next: null };

export function SearchBox(props: { query: string; onQuery: (query: string) => void }) {
  const label = trans.__('Search sessions');
  return (
    <div className="jp-Agents-search" role="search">
      <input
        className="jp-Agents-input"
        type="search"
        placeholder={label}
        aria-label={label}
        maxLength={1000}
        value={props.query}
        onChange={event => props.onQuery(event.target.value)}
      />
    </div>
  );
}

/** `list` draws those of the `listed` sessions whose titles match. */
export function Matches(
  props: Services & { query: string; listed: Session[]; list: (titled: Session[]) => ReactNode }
) {
  const { client, commands, query, listed } = props;
  const sessions = useValue(client.sessions);
  // A session that is renamed or new may match now.
  const titles = listed
    .map(({ title }) => title)
    .sort()
    .join('\n');
  const [asked, setAsked] = useState<{ query: string; start: string } | null>(null);
  const [found, setFound] = useState<Page & { query: string; start: string; error?: string }>();
  const start = asked?.query === query ? asked.start : '';

  useEffect(() => {
    let wanted = true;
    const load = async () => {
      const page: Page & { error?: string } = /[\p{L}\p{N}]/u.test(query)
        ? await client.api
            .get('/search', { query, start })
            .catch(error => ({ ...NOTHING, error: messageOf(error) }))
        : NOTHING;
      if (wanted) {
        setFound(old => {
          const earlier = start && old ? old : { ...page, matches: [] };
          const matches = [...earlier.matches, ...page.matches];
          return { ...page, titles: earlier.titles, matches, query, start };
        });
      }
    };
    const timer = setTimeout(() => void load(), start ? 0 : TYPING_PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [client, query, start, titles]);
  useEffect(() => setAsked(null), [query, titles]);

  const open = async ({ session: id, seq, snippet }: Match) => {
    await commands.execute(CommandIDs.open, { id });
    matchToShow.set({ id, seq, words: snippet.filter(part => part.match).map(part => part.text) });
  };
  const kinds = {
    prompt: trans.__('Prompt'),
    reply: trans.__('Reply'),
    question: trans.__('Question'),
    answer: trans.__('Answer'),
    tool: trans.__('Tool call'),
    error: trans.__('Error')
  };
  const busy = found?.query !== query || found.start !== start;
  const matches = found?.matches.filter(match => sessions.has(match.session)) ?? [];
  const next = found?.next;
  const titled = listed.filter(
    ({ id, title }) =>
      title.toLowerCase().includes(query.toLowerCase()) ||
      found?.titles.some(({ session }) => session === id)
  );
  return (
    <>
      {titled.length > 0 && props.list(titled)}
      <ul className="jp-Agents-matches" aria-label={trans.__('Matches')} aria-busy={busy}>
        {matches.map(match => (
          <li key={`${match.session}/${match.seq}`}>
            <button
              type="button"
              onClick={() => void attempt(trans.__('Could not open the session'), open(match))}
            >
              <span className="jp-Agents-snippet">
                {match.snippet.map(({ text, match: marked }, at) =>
                  marked ? <mark key={at}>{text}</mark> : text
                )}
              </span>
              <small className="jp-Agents-line">
                {[
                  match.rewound ? trans.__('%1 (rewound)', kinds[match.kind]) : kinds[match.kind],
                  Time.formatHuman(match.time, 'short'),
                  sessions.get(match.session)?.title
                ].join(' · ')}
              </small>
            </button>
          </li>
        ))}
      </ul>
      <div className="jp-Agents-searchEnd" role="status">
        {busy && <Progress>{trans.__('Searching…')}</Progress>}
        {!busy && found.error && <Callout level="error" text={found.error} />}
        {!busy && !found.error && matches.length === 0 && titled.length === 0 && (
          <p className="jp-Agents-muted">
            {trans.__('No title or transcript has these words. Try fewer.')}
          </p>
        )}
        {next && (
          <Button disabled={busy} onClick={() => setAsked({ query, start: next })}>
            {trans.__('Show More')}
          </Button>
        )}
      </div>
    </>
  );
}

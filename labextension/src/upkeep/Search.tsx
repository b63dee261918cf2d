/** The sidebar's search: a box, and in place of the list of sessions, what it finds. */
import { Time } from '@jupyterlab/coreutils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import React, { type ReactNode, useEffect, useState } from 'react';

import type { AgentsClient } from '../client/client';
import type { Reply } from '../client/types';
import { Button, Callout, Spinner } from '../common/controls';
import { useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { messageOf } from '../common/words';
import { CommandIDs } from '../tokens';
import { revealed } from './reveal';

type Page = Reply<'/search'>;
type Match = Page['matches'][number];

const TYPING_PAUSE_MS = 200;

interface Props {
  client: AgentsClient;
  commands: CommandRegistry;
  trans: TranslationBundle;
}

export function SearchBox(props: {
  query: string;
  onQuery: (query: string) => void;
  trans: TranslationBundle;
}) {
  const label = props.trans.__('Search sessions');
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

/** `children` are the sessions whose titles match, if any do. */
export function Matches(props: Props & { query: string; children: ReactNode }) {
  const { client, commands, trans, query, children } = props;
  const sessions = useValue(client.sessions);
  const [asked, setAsked] = useState<{ query: string; start: string } | null>(null);
  const [found, setFound] = useState<Page & { query: string; start: string; error?: string }>();
  const start = asked?.query === query ? asked.start : '';

  useEffect(() => {
    let wanted = true;
    const load = async () => {
      const page: Page & { error?: string } = /[\p{L}\p{N}]/u.test(query)
        ? await client.api
            .search(query, start)
            .catch(error => ({ matches: [], next: null, error: messageOf(error) }))
        : { matches: [], next: null };
      if (wanted) {
        setFound(old => {
          const matches = [...(start && old ? old.matches : []), ...page.matches];
          return { ...page, matches, query, start };
        });
      }
    };
    const timer = setTimeout(() => void load(), start ? 0 : TYPING_PAUSE_MS);
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [client, query, start]);
  useEffect(() => setAsked(null), [query]);

  const open = async ({ session: id, seq, snippet }: Match) => {
    await commands.execute(CommandIDs.open, { id });
    revealed.set({ id, seq, words: snippet.filter(part => part.match).map(part => part.text) });
  };
  const kinds = {
    prompt: trans.__('Prompt'),
    reply: trans.__('Reply'),
    tool: trans.__('Tool call'),
    error: trans.__('Error')
  };
  const busy = found?.query !== query || found.start !== start;
  const matches = found?.matches.filter(match => sessions.has(match.session)) ?? [];
  const next = found?.next;
  return (
    <>
      {children}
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
                  kinds[match.kind],
                  Time.formatHuman(match.time, 'short'),
                  sessions.get(match.session)?.title
                ].join(' · ')}
              </small>
            </button>
          </li>
        ))}
      </ul>
      <div className="jp-Agents-searchEnd" role="status">
        {busy && (
          <p className="jp-Agents-progress">
            <Spinner />
            {trans.__('Searching…')}
          </p>
        )}
        {!busy && found.error && <Callout level="error" text={found.error} />}
        {!busy && !found.error && matches.length === 0 && !children && (
          <p className="jp-Agents-muted">{trans.__('No transcript has these words. Try fewer.')}</p>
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

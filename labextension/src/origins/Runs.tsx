/** The run that made something, after the runs that it depends on. */
import React from 'react';

import type { Author, Origin } from '../client/types';
import { whenLabel } from '../common/measures';
import { authorLabel } from '../history/words';
import { CodeBlock } from '../markdown/CodeBlock';
import { FileLink } from '../markdown/Link';
import { trans } from '../translation';
import { useView } from '../views/context';
import { reviewTurn } from './label';

export function writersLabel(writers: Author[]): string {
  return [...new Set(writers.map(authorLabel))].join(', ');
}

export function Runs({ origin }: { origin: Origin }) {
  const { runs } = origin;
  return (
    <section>
      <h3>
        {trans._n('Run', 'Runs, in order', runs.length)}{' '}
        {runs.length > 1 && (
          <small>{trans.__('The earlier ones are inferred from the code.')}</small>
        )}
      </h3>
      <ol className="jp-Agents-runs">
        {runs.map((run, at) => (
          <Run key={at} run={run} origin={origin} />
        ))}
      </ol>
    </section>
  );
}

function Run({ run, origin }: { run: Origin['runs'][number]; origin: Origin }) {
  const view = useView();
  const { notebook, language } = origin;
  const { author, number, written_by: writers } = run;
  const agent = [...writers, author].find(each => each.turn);
  const asked = origin.turns.find(each => each.turn === agent?.turn);
  const [runner, writer] = [authorLabel(author), writersLabel(writers)];
  return (
    <li data-hidden={run.hidden}>
      <p>
        {notebook && number !== null && (
          <FileLink path={notebook} cell={{ id: run.cell, number }}>
            {trans.__('Cell %1', number)}
          </FileLink>
        )}
        {run.hidden && <span className="jp-Agents-badge">{trans.__('hidden')}</span>}
        {run.state !== 'ok' && (
          <span className="jp-Agents-badge">
            {run.state === 'failed' ? trans.__('failed') : trans.__('not ended')}
          </span>
        )}
        <span>
          {writers.some(each => each.kind !== 'unknown') && writer !== runner
            ? trans.__('Run by %1, written by %2', runner, writer)
            : trans.__('Run by %1', runner)}
        </span>
        <small>{whenLabel(run.time)}</small>
        {agent && asked && (
          <a
            href="#"
            title={[asked.prompt, asked.model].filter(Boolean).join('\n')}
            onClick={event => {
              event.preventDefault();
              void reviewTurn(agent, view);
            }}
          >
            {trans.__('Turn')}
          </a>
        )}
      </p>
      {run.why_hidden && <small>{run.why_hidden}</small>}
      {run.withheld ? (
        <small>{trans.__('This code is not shown to you.')}</small>
      ) : (
        <CodeBlock code={run.code} language={language} />
      )}
    </li>
  );
}

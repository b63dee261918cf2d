/** How one file or output was made: by whom, from which prompt, with which data and code. */
import React, { type ReactNode, useCallback } from 'react';

import type { Author, Origin } from '../client/types';
import { Button, Callout, Spinner } from '../common/controls';
import { momentLabel } from '../common/measures';
import { FilePane } from '../diff/layout';
import { AuthorMark } from '../history/AuthorMark';
import { authorLabel } from '../history/words';
import { CodeBlock } from '../markdown/CodeBlock';
import { FileLink } from '../markdown/Link';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded, useRevision } from '../views/loading';
import { PathName } from '../views/PathName';
import type { TabProps } from '../views/tabs';
import { Inputs } from './Inputs';
import { reviewTurn } from './label';
import { Runs, writersLabel } from './Runs';

export type OriginArgs = { path: string; cell?: string; version?: string };

export function OriginView({ args }: TabProps<OriginArgs>) {
  const { client, files } = useView();
  const { path, cell, version } = args;
  const { busy, run } = useActions();
  const loaded = useLoaded(
    useCallback(
      () => client.api.get('/history/origin', { path, cell, version }),
      [client, path, cell, version]
    ),
    useRevision()
  );
  const origin = loaded.value;
  if (!origin || loaded.error) {
    return <Pending of={loaded} />;
  }
  const { runs, command, inputs, packages } = origin;
  const changed = inputs.filter(input => input.changed).length;
  const hidden = runs.filter(each => each.hidden).length;
  const exportRuns = async () => {
    const body = { path, cell, version };
    await files.open((await client.api.post('/history/origin/notebook', { body })).path);
  };

  return (
    <FilePane path={path}>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            {cell ? (
              <span className="jp-Agents-line">
                {trans.__('Output of cell %1 in %2', origin.number, path)}
              </span>
            ) : (
              <PathName path={path} />
            )}
            {busy && <Spinner />}
          </h2>
          {(runs.length > 0 || command) && (
            <Button
              needs="editor"
              title={trans.__('Write just these runs, in order, as a new notebook')}
              onClick={() => run(trans.__('Could not export the runs'), exportRuns)}
            >
              {trans.__('Export as Notebook')}
            </Button>
          )}
        </div>
      </header>
      <div className="jp-Agents-scroll jp-Agents-origin" tabIndex={0}>
        {changed > 0 && (
          <Callout
            level="warning"
            text={trans._n('%1 input has changed since.', '%1 inputs have changed since.', changed)}
          />
        )}
        {hidden > 0 && (
          <Callout
            level="warning"
            text={trans._n(
              'It comes from %1 run that the notebook does not show.',
              'It comes from %1 runs that the notebook does not show.',
              hidden
            )}
          />
        )}
        <Facts origin={origin} />
        {origin.notes.map(note => (
          <Callout key={note} level="info" text={note} />
        ))}
        {command && (
          <section>
            <h3>{trans.__('Command')}</h3>
            <CodeBlock code={command} language="sh" />
          </section>
        )}
        {inputs.length > 0 && <Inputs inputs={inputs} />}
        {runs.length > 0 && <Runs origin={origin} />}
        {packages.length > 0 && (
          <section>
            <h3>{trans.__('Packages')}</h3>
            <p>{packages.map(each => `${each.name} ${each.version}`).join(', ')}</p>
          </section>
        )}
        {runs.length === 0 && !command && (
          <p>
            {trans.__(
              'No run or command is known to have made it. Runs are recorded once a project has an agent session: run the cell again to have it on record.'
            )}
          </p>
        )}
      </div>
    </FilePane>
  );
}

function Facts({ origin }: { origin: Origin }) {
  const view = useView();
  const { author, notebook, number, script, written_by: writers, prompt, evidence } = origin;
  const ran = origin.runs.length > 0 || origin.command !== null;
  const model = [origin.model, origin.program].filter(Boolean).join(' · ');
  const agent = [...writers, author].find(each => each.turn && each.turn === origin.turn);
  const sure = {
    exact: trans.__('known'),
    inferred: trans.__('inferred'),
    ambiguous: trans.__('uncertain')
  }[origin.certainty];
  return (
    <dl>
      {(ran || !notebook) && (
        <Fact name={ran ? trans.__('Run by') : trans.__('Written by')}>
          <Who author={author} /> <small>{momentLabel(origin.time)}</small>
        </Fact>
      )}
      {evidence && (
        <Fact name={trans.__('Evidence')}>
          <span className="jp-Agents-badge" data-certainty={origin.certainty}>
            {sure}
          </span>{' '}
          {evidence}
        </Fact>
      )}
      {notebook && (
        <Fact name={trans.__('Notebook')}>
          <FileLink path={notebook} cell={number ? { id: origin.cell, number } : undefined}>
            {number ? trans.__('%1, cell %2', notebook, number) : notebook}
          </FileLink>
        </Fact>
      )}
      {script && (
        <Fact name={trans.__('Script')}>
          <FileLink path={script}>{script}</FileLink>
        </Fact>
      )}
      {writers.length > 0 && <Fact name={trans.__('Code by')}>{writersLabel(writers)}</Fact>}
      {agent && prompt !== null && (
        <Fact name={agent.name ? trans.__('Prompt of %1', agent.name) : trans.__('Prompt')}>
          {prompt && <blockquote tabIndex={0}>{prompt}</blockquote>}
          <Button onClick={() => void reviewTurn(agent, view)}>
            {trans.__('Review This Turn')}
          </Button>
        </Fact>
      )}
      {model && <Fact name={trans.__('Model')}>{model}</Fact>}
    </dl>
  );
}

function Fact({ name, children }: { name: string; children: ReactNode }) {
  return (
    <>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </>
  );
}

function Who({ author }: { author: Author }) {
  return (
    <span className="jp-Agents-named">
      <AuthorMark author={author} />
      {authorLabel(author)}
    </span>
  );
}

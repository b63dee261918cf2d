/** The project's report: a paragraph for a paper, above the facts that it is made of. */
import { Clipboard, Notification } from '@jupyterlab/apputils';
import { copyIcon, downloadIcon, refreshIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useState } from 'react';

import type { Reply } from '../client/routes';
import { CommandIDs } from '../common/commands';
import { Button, Icon, IconButton, Spinner } from '../common/controls';
import { download } from '../common/download';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded } from '../views/loading';

type Report = Reply<'/report'>;

const FILES_AT_A_TIME = 200;

export function ReportView() {
  const { client } = useView();
  const loaded = useLoaded(useCallback(() => client.api.get('/report'), [client]));
  const { busy, run } = useActions();
  const report = loaded.value;
  if (!report) {
    return <Pending of={loaded} />;
  }
  const save = async () =>
    download(await (await client.api.read('/report/page')).blob(), `${report.project} AI use.html`);
  const copy = () => {
    Clipboard.copyToSystem(report.statement);
    Notification.success(trans.__('The paragraph is copied.'), { autoClose: 3000 });
  };
  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            {trans.__('Use of AI agents in %1', report.project)}
            {busy && <Spinner />}
          </h2>
          <IconButton
            icon={refreshIcon}
            label={trans.__('Count again')}
            onClick={() => run(trans.__('Could not make the report'), loaded.reload)}
          />
          <Button onClick={() => run(trans.__('Could not download the report'), save)}>
            <Icon icon={downloadIcon} />
            {trans.__('Download')}
          </Button>
        </div>
      </header>
      <Pending of={loaded} />
      <div className="jp-Agents-scroll jp-Agents-report" tabIndex={0}>
        <section>
          <h3>{trans.__('For a paper')}</h3>
          <blockquote>{report.statement}</blockquote>
          <div>
            <Button onClick={copy}>
              <Icon icon={copyIcon} />
              {trans.__('Copy')}
            </Button>
          </div>
        </section>
        {report.agents.length > 0 && <Agents agents={report.agents} />}
        {report.files.length > 0 && <Files files={report.files} />}
        <section>
          <h3>{trans.__('What this cannot know')}</h3>
          {report.limits.map(limit => (
            <p key={limit} className="jp-Agents-muted">
              {limit}
            </p>
          ))}
        </section>
      </div>
    </>
  );
}

function Agents({ agents }: Pick<Report, 'agents'>) {
  const day = (time: string) => new Date(time).toLocaleDateString([], { dateStyle: 'medium' });
  return (
    <section>
      <h3>{trans.__('Agents and models')}</h3>
      <table>
        <thead>
          <tr>
            <th>{trans.__('Agent and model')}</th>
            <th>{trans.__('Turns')}</th>
            <th>{trans.__('When')}</th>
          </tr>
        </thead>
        <tbody>
          {agents.map((use, at) => (
            <tr key={at}>
              <td>
                {use.program ?? use.agent}
                <small>
                  {use.scripted
                    ? trans.__('scripted model')
                    : (use.model ?? trans.__('model not recorded'))}
                </small>
              </td>
              <td>{use.turns.toLocaleString()}</td>
              <td>{[...new Set([day(use.first), day(use.last)])].join(' – ')}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

function Files({ files }: Pick<Report, 'files'>) {
  const { commands } = useView();
  const [shown, setShown] = useState(FILES_AT_A_TIME);
  const share = ({ kind, by_agents: own, total }: Report['files'][number]) =>
    kind === 'other'
      ? own > 0 && trans.__('the file')
      : kind === 'notebook'
        ? trans._n('%2 of %1 cell', '%2 of %1 cells', total, own)
        : trans._n('%2 of %1 line', '%2 of %1 lines', total, own);
  return (
    <section>
      <h3>{trans.__('What survives')}</h3>
      <table>
        <thead>
          <tr>
            <th>{trans.__('File')}</th>
            <th>{trans.__('By agents')}</th>
            <th>{trans.__('Reviewed')}</th>
          </tr>
        </thead>
        <tbody>
          {files.slice(0, shown).map(file => (
            <tr key={file.path}>
              <td>
                <button
                  type="button"
                  title={trans.__('Show its history')}
                  onClick={() => void commands.execute(CommandIDs.fileHistory, { path: file.path })}
                >
                  {file.path}
                </button>
              </td>
              <td>
                {share(file)}
                {file.uncertain > 0 && <small>{trans.__('%1 uncertain', file.uncertain)}</small>}
              </td>
              <td>
                {file.reviewed === 0
                  ? trans.__('none')
                  : file.reviewed === file.by_agents
                    ? trans.__('all')
                    : file.reviewed}
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {files.length > shown && (
        <div>
          <Button onClick={() => setShown(shown + FILES_AT_A_TIME)}>
            {trans.__('%1 more…', files.length - shown)}
          </Button>
        </div>
      )}
    </section>
  );
}

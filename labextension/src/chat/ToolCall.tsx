/** A tool call: one line with its status, which opens to the command, output and patches. */
import {
  buildIcon,
  checkIcon,
  editIcon,
  fileIcon,
  linkIcon,
  searchIcon
} from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { RowOf } from '../client/rows';
import { Disclosure, Icon, Spinner } from '../common/controls';
import { agentIcon, commandIcon } from '../common/icons';
import { PatchView } from '../diff/PatchView';
import { isImage } from '../documents/paths';
import { CellLink, LinkedDisclosure, LinkedTitle } from '../markdown/CellLink';
import { CodeBlock } from '../markdown/CodeBlock';
import { ProjectImage } from '../markdown/Image';
import { FileLink } from '../markdown/Link';
import { Markdown } from '../markdown/Markdown';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { answerLabel, isAllowed } from './answers';
import { Output } from './Output';
import { Plot } from './Plot';

const MOST_IMAGES = 6;

const ICONS = {
  command: commandIcon,
  edit: editIcon,
  read: fileIcon,
  search: searchIcon,
  fetch: linkIcon,
  agent: agentIcon,
  other: buildIcon
};

export function ToolCall({ row, waiting }: { row: RowOf<'tool'>; waiting: boolean }) {
  const [open, setOpen] = useState(false);
  const { kind, title, status, paths = [], cells = [] } = row.event;
  const Line = cells.length > 0 ? LinkedDisclosure : Disclosure;
  const images = paths.filter(path => isImage(path) && !path.startsWith('/'));
  return (
    <>
      <Line open={open} onToggle={setOpen}>
        <Icon icon={ICONS[kind] ?? buildIcon} />
        <span
          className="jp-Agents-line"
          data-kind={row.event.language == null ? kind : 'other'}
          title={title}
        >
          <LinkedTitle title={title} cells={cells} />
        </span>
        <Status row={row} waiting={waiting} />
      </Line>
      {open && <Details row={row} />}
      {status === 'completed' &&
        images.slice(0, MOST_IMAGES).map(path => <ProjectImage key={path} path={path} />)}
      {row.event.images?.map((name, at) => (
        <Plot key={`${at}${name}`} name={name} />
      ))}
    </>
  );
}

function Status({ row, waiting }: { row: RowOf<'tool'>; waiting: boolean }) {
  const { status, exit_code } = row.event;
  const approval = row.approvals.findLast(({ answer }) => answer);
  const name = approval?.answer?.author.name;
  const label = {
    running: waiting ? trans.__('Needs an answer') : trans.__('Running'),
    completed: trans.__('Done'),
    failed: exit_code ? trans.__('Exit code %1', exit_code) : trans.__('Failed'),
    declined: trans.__('Rejected'),
    interrupted: trans.__('Interrupted'),
    background: trans.__('In the background')
  }[status];
  const verdict =
    approval &&
    (isAllowed(approval) ? trans.__('Allowed by %1', name) : trans.__('Rejected by %1', name));
  return (
    <>
      {verdict && (
        <small className="jp-Agents-answeredBy jp-Agents-line" title={answerLabel(approval)}>
          {verdict}
        </small>
      )}
      {status === 'completed' || (status === 'running' && !waiting) ? (
        <span className="jp-Agents-toolStatus" role="img" aria-label={label} title={label}>
          {status === 'running' ? <Spinner /> : <Icon icon={checkIcon} />}
        </span>
      ) : (
        !(status === 'declined' && approval && !isAllowed(approval)) && (
          <span className="jp-Agents-toolStatus" data-status={status}>
            {label}
          </span>
        )
      )}
    </>
  );
}

function Details({ row: { event, output, approvals } }: { row: RowOf<'tool'> }) {
  const { id, client } = useChat();
  const { call, detail, status, truncated, paths = [], cells = [] } = event;
  // Of a call that was rejected, only the request may say what it would have done.
  const asked = approvals.at(-1)?.request;
  const command = event.command ?? asked?.command;
  const patches = (event.patches?.length ? event.patches : asked?.patches) ?? [];
  const silence =
    status === 'running' || status === 'background'
      ? trans.__('No output yet')
      : status === 'interrupted'
        ? trans.__('Interrupted before the agent reported any output')
        : trans.__('No output');
  return (
    <div className="jp-Agents-details">
      {command && <CodeBlock code={command} language={event.language ?? asked?.language ?? 'sh'} />}
      {detail && (
        <pre className="jp-Agents-plain" tabIndex={0}>
          {detail}
        </pre>
      )}
      {paths.length > 0 && (
        <ul className="jp-Agents-paths">
          {paths.map((path, at) => (
            <li key={at}>
              {path.startsWith('/') ? path : <FileLink path={path}>{path}</FileLink>}
            </li>
          ))}
          {cells.length > 1 &&
            cells.map(cell => (
              <li key={cell.id}>
                <CellLink cell={cell} />
              </li>
            ))}
        </ul>
      )}
      {patches.map((patch, at) => (
        <PatchView key={at} patch={patch} named={paths.length !== 1} />
      ))}
      {approvals.map((approval, at) => (
        <p key={at} className="jp-Agents-sentence">
          {[approval.request?.detail !== detail && approval.request?.detail, answerLabel(approval)]
            .filter(Boolean)
            .join('\n')}
        </p>
      ))}
      {event.kind === 'agent' ? (
        output && <Markdown text={output} growing={status === 'running'} />
      ) : output ? (
        <Output
          text={output}
          live={status === 'running' || status === 'background'}
          label={trans.__('Output')}
        />
      ) : (
        patches.length === 0 && status !== 'declined' && <p>{silence}</p>
      )}
      {truncated && (
        <a
          href={client.api.url('get', '/sessions/{session}/output', { session: id, call })}
          target="_blank"
          rel="noopener"
        >
          {trans.__('This is only part of the output. Open all of it')}
        </a>
      )}
    </div>
  );
}

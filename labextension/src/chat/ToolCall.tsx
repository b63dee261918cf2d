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
import type { EventOf } from '../client/types';
import { Disclosure, Icon, Spinner } from '../common/controls';
import { commandIcon } from '../common/icons';
import { isImage } from '../documents/paths';
import { CodeBlock } from '../markdown/CodeBlock';
import { ProjectImage } from '../markdown/Image';
import { FileLink } from '../markdown/Link';
import { DiffView } from '../review/DiffView';
import { useChat } from './context';
import { Output } from './Output';
import { Plot } from './Plot';

const MOST_IMAGES = 6;

const ICONS = {
  command: commandIcon,
  edit: editIcon,
  read: fileIcon,
  search: searchIcon,
  fetch: linkIcon,
  other: buildIcon
};

export function ToolCall({ row, waiting }: { row: RowOf<'tool'>; waiting: boolean }) {
  const [open, setOpen] = useState(false);
  const { kind, title, status, paths = [] } = row.event;
  const images = paths.filter(path => isImage(path) && !path.startsWith('/'));
  return (
    <>
      <Disclosure open={open} onToggle={setOpen}>
        <Icon icon={ICONS[kind] ?? buildIcon} />
        <span
          className="jp-Agents-line"
          data-kind={row.event.language == null ? kind : 'other'}
          title={title}
        >
          {title}
        </span>
        <Status event={row.event} waiting={waiting} />
      </Disclosure>
      {open && <Details row={row} />}
      {status === 'completed' &&
        images.slice(0, MOST_IMAGES).map(path => <ProjectImage key={path} path={path} />)}
      {row.event.images?.map((name, at) => (
        <Plot key={`${at}${name}`} name={name} />
      ))}
    </>
  );
}

function Status({ event, waiting }: { event: EventOf<'tool'>; waiting: boolean }) {
  const { trans } = useChat();
  const { status, exit_code } = event;
  const label = {
    running: waiting ? trans.__('Needs an answer') : trans.__('Running'),
    completed: trans.__('Done'),
    failed: exit_code ? trans.__('Exit code %1', exit_code) : trans.__('Failed'),
    declined: trans.__('Rejected'),
    interrupted: trans.__('Interrupted'),
    background: trans.__('In the background')
  }[status];
  if (status === 'completed' || (status === 'running' && !waiting)) {
    return (
      <span className="jp-Agents-toolStatus" role="img" aria-label={label} title={label}>
        {status === 'running' ? <Spinner /> : <Icon icon={checkIcon} />}
      </span>
    );
  }
  return (
    <span className="jp-Agents-toolStatus" data-status={status}>
      {label}
    </span>
  );
}

function Details({ row: { event, output } }: { row: RowOf<'tool'> }) {
  const { id, client, trans } = useChat();
  const { call, command, detail, status, truncated, paths = [], patches = [] } = event;
  return (
    <div className="jp-Agents-details">
      {command && <CodeBlock code={command} language={event.language ?? 'sh'} />}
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
        </ul>
      )}
      {patches.map((patch, at) => (
        <DiffView key={at} patch={patch} trans={trans} named={paths.length !== 1} />
      ))}
      {output ? (
        <Output text={output} live={status === 'running'} label={trans.__('Output')} />
      ) : (
        patches.length === 0 && (
          <p>{status === 'running' ? trans.__('No output yet') : trans.__('No output')}</p>
        )
      )}
      {truncated && (
        <a href={client.api.outputUrl(id, call)} target="_blank" rel="noopener">
          {trans.__('This is only part of the output. Open all of it')}
        </a>
      )}
    </div>
  );
}

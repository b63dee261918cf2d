/** How a session's agent started, and how its MCP servers are doing now. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useCallback } from 'react';

import type { McpServer } from '../client/types';
import { Callout, Sentence, Spinner, StateMark } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { useSession } from '../common/hooks';
import { trans } from '../translation';
import { useLoaded } from '../views/loading';
import { type LaunchProps, LaunchSteps } from './LaunchSteps';

/** The server that gives every agent its notebook and history tools. */
const OURS = 'jupyter_agents';

const MARKS = {
  starting: 'starting',
  connected: 'idle',
  failed: 'failed',
  disabled: 'stopped',
  unknown: 'stopped'
} as const;

export async function showDetails(props: LaunchProps): Promise<void> {
  const { session } = props;
  const close = Dialog.okButton({ label: trans.__('Close') });
  await new LiveDialog(session.agent_title, <Details {...props} />, [close]).launch();
}

function Details(props: LaunchProps) {
  const { client } = props;
  const session = useSession(client, props.session.id) ?? props.session;
  return (
    <div className="jp-Agents-dialog">
      <section>
        <h3>{trans.__('Latest launch')}</h3>
        {session.launch.length > 0 ? (
          <LaunchSteps {...props} session={session} />
        ) : (
          <p className="jp-Agents-muted">{trans.__('It has not started since the server did.')}</p>
        )}
      </section>
      <section>
        <h3>{trans.__('MCP servers')}</h3>
        <LiveServers {...props} session={session} />
      </section>
    </div>
  );
}

function LiveServers({ session: { id, state }, client }: LaunchProps) {
  const load = useCallback(
    () => client.api.get('/sessions/{session}/mcp-servers', { session: id }),
    [client, id]
  );
  const { value, error } = useLoaded(load, state);
  if (error !== undefined) {
    return <Callout level="error" text={error} />;
  }
  if (!value || state === 'starting') {
    return <Spinner />;
  }
  return value.servers.length > 0 ? (
    <>
      <McpServers servers={value.servers} />
      <small>{trans.__('Add servers in the definition. Restart Agent connects them again.')}</small>
    </>
  ) : (
    <p className="jp-Agents-muted">{trans.__('None is connected. They start with the agent.')}</p>
  );
}

export function McpServers({ servers }: { servers: McpServer[] }) {
  const words = {
    starting: trans.__('Starting'),
    connected: trans.__('Connected'),
    failed: trans.__('Failed'),
    disabled: trans.__('Switched off'),
    unknown: trans.__('Handed over, not reported on')
  };
  return (
    <ul className="jp-Agents-steps" aria-label={trans.__('MCP servers')}>
      {servers.map(({ name, state, error, note }) => (
        <li key={name}>
          <div className="jp-Agents-stepLine">
            <span>
              <StateMark state={MARKS[state]} />
            </span>
            <span className="jp-Agents-line">
              {name === OURS ? trans.__('Jupyter’s tools') : name}
            </span>
            <small>{words[state]}</small>
          </div>
          {(error ?? note) && (
            <p>
              <Sentence text={error ?? note ?? ''} />
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}

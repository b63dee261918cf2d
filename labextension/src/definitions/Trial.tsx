/** "Test": a real, short-lived session that shows whether a definition starts and answers. */
import { closeIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { McpServer, Turn } from '../client/types';
import { Callout, IconButton, Progress } from '../common/controls';
import { useSession } from '../common/hooks';
import { durationLabel } from '../common/measures';
import { McpServers } from '../launch/details';
import { LaunchSteps } from '../launch/LaunchSteps';
import { trans } from '../translation';
import { useView } from '../views/context';

const PROMPT = 'This is a test of the connection. Use no tools, and reply with the word OK.';
const PACE_MS = 250;
const LONGEST_REPLY = 200;

type Result = { error: string } | { turn: Turn; servers: McpServer[]; seconds: number };

async function ask(api: Api, session: string, signal: AbortSignal): Promise<Result> {
  const began = performance.now();
  await api.patch('/sessions/{session}', { session, body: { permissions: 'read-only' } });
  const asked = await api.post('/sessions/{session}/prompts', { session, body: { text: PROMPT } });
  for (;;) {
    const turn = await api.get('/sessions/{session}/turns/{turn}', { session, turn: asked.turn });
    if (turn.state !== 'queued' && turn.state !== 'running') {
      const seconds = (performance.now() - began) / 1000;
      return { turn, seconds, ...(await api.get('/sessions/{session}/mcp-servers', { session })) };
    }
    await new Promise(resolve => window.setTimeout(resolve, PACE_MS));
    signal.throwIfAborted();
  }
}

export function Trial({ agent, onClose }: { agent: string; onClose: () => void }) {
  const { client } = useView();
  const [id, setId] = useState('');
  const [result, setResult] = useState<Result | null>(null);
  const session = useSession(client, id);

  // The server deletes the session once nobody watches it, as after a reload.
  useEffect(() => {
    const lease = id ? client.watch(id).lease : null;
    return () => lease?.dispose();
  }, [client, id]);
  useEffect(() => {
    const { api } = client;
    const closed = new AbortController();
    const made = api.post('/sessions', {
      body: { agent, title: trans.__('Test of %1', agent), temporary: true }
    });
    void made
      .then(async ({ id }) => {
        setId(id);
        const found = await ask(api, id, closed.signal);
        await api.act(id, 'stop');
        return found;
      })
      .catch(error => ({ error: messageOf(error) }))
      .then(setResult);
    // The session is deleted only when the test closes, because the launch logs come from it.
    return () => {
      closed.abort();
      made
        .then(({ id }) => api.delete('/sessions/{session}', { session: id }))
        .catch(() => undefined);
    };
  }, [agent, client]);

  return (
    <section className="jp-Agents-trial" aria-label={trans.__('Test')}>
      <header>
        <div role="status">
          {result ? (
            <Outcome result={result} />
          ) : (
            <Progress>
              {session && session.state !== 'starting'
                ? trans.__('Waiting for the model…')
                : trans.__('Starting the agent…')}
            </Progress>
          )}
        </div>
        <IconButton
          icon={closeIcon}
          label={result ? trans.__('Close the test') : trans.__('Cancel the test')}
          onClick={onClose}
        />
      </header>
      {session && <LaunchSteps session={session} client={client} />}
      {result && 'servers' in result && result.servers.length > 1 && (
        <McpServers servers={result.servers} />
      )}
    </section>
  );
}

function Outcome({ result }: { result: Result }) {
  if ('error' in result) {
    return <Callout level="error" text={result.error} />;
  }
  const { error, reply, state } = result.turn;
  if (state !== 'completed' || !reply.trim()) {
    return <Callout level="error" text={error ?? trans.__('It started, but gave no answer.')} />;
  }
  return (
    <p className="jp-Agents-answered">
      <strong>{trans.__('It answered in %1:', durationLabel(result.seconds))}</strong>{' '}
      {reply.slice(0, LONGEST_REPLY)}
    </p>
  );
}

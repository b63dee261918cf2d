/** Says when the page has lost the server, and is silent otherwise. */
import type { TranslationBundle } from '@jupyterlab/translation';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { Callout, Spinner } from './controls';
import { useValue } from './hooks';

export function Connection({ client, trans }: { client: AgentsClient; trans: TranslationBundle }) {
  const state = useValue(client.socket.state);
  const fault = useValue(client.fault);
  return (
    <div className="jp-Agents-connection" role="status">
      {fault ? (
        <Callout level="error" text={fault} />
      ) : (
        state === 'reconnecting' && (
          <p>
            <Spinner />
            {trans.__('Reconnecting to the server…')}
          </p>
        )
      )}
    </div>
  );
}

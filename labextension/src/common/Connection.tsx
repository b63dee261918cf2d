/** Says when the page has lost the server or the person is a viewer, and is silent otherwise. */
import { lockIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { useMayEdit } from '../client/role';
import { trans } from '../translation';
import { Callout, Icon, Spinner } from './controls';
import { useValue } from './hooks';

export function Connection({ client }: { client: AgentsClient }) {
  const state = useValue(client.socket.state);
  const fault = useValue(client.fault);
  const mayEdit = useMayEdit();
  return (
    <div className="jp-Agents-connection" role="status">
      {!mayEdit && (
        <p
          className="jp-Agents-viewOnly"
          title={trans.__('To prompt or change anything, ask the server’s owner to let you edit.')}
        >
          <Icon icon={lockIcon} />
          {trans.__('You are a viewer: read only')}
        </p>
      )}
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

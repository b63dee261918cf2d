/** For work that goes on with nobody there: its permissions, where it would stop, and who is told. */
import React, { useEffect, useId, useState } from 'react';

import type { AgentsClient } from '../client/client';
import type { Permissions } from '../client/types';
import { Callout } from '../common/controls';
import { useValue } from '../common/hooks';
import { modeLabel, stallWarning } from '../common/modes';
import { trans } from '../translation';

const MODES: Permissions[] = ['read-only', 'ask', 'edit', 'auto'];

export function Unattended(props: {
  client: AgentsClient;
  mode: Permissions;
  onMode: (mode: Permissions) => void;
}) {
  const { client, mode, onMode } = props;
  const id = useId();
  const allowed = useValue(client.policy)?.permissions ?? MODES;
  const [told, setTold] = useState<string | null>(null);
  useEffect(() => {
    client.api.get('/notifications').then(
      ({ addresses, off }) =>
        setTold(
          off ??
            (addresses.length > 0
              ? trans.__('You get a notification when it ends or needs an answer.')
              : trans.__('To be told with no tab open, see Settings › Agent Notifications.'))
        ),
      () => undefined // The hint is no reason to refuse the work.
    );
  }, [client]);
  const warning = stallWarning(mode);
  return (
    <section className="jp-Agents-unattended">
      <label htmlFor={id}>{trans.__('Permissions')}</label>
      <select
        id={id}
        className="jp-Agents-input"
        value={mode}
        onChange={event => onMode(event.target.value as Permissions)}
      >
        {MODES.filter(each => each === mode || allowed.includes(each)).map(each => (
          <option key={each} value={each}>
            {modeLabel(each)}
          </option>
        ))}
      </select>
      <div role="status">
        {warning ? (
          <Callout level="warning" text={warning} />
        ) : (
          <small>
            {mode === 'auto'
              ? trans.__('It runs anything without asking. Each turn can be reviewed and undone.')
              : trans.__('It changes nothing, so it needs no approval.')}
          </small>
        )}
      </div>
      <small>{told}</small>
    </section>
  );
}

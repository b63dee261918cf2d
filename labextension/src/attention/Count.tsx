/** The status bar's count of sessions that need the person's attention. A click opens the first. */
import React from 'react';

import type { AgentsClient } from '../client/client';
import { Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { agentIcon } from '../common/icons';
import { trans } from '../translation';
import { needingAttention, waitsForMe } from './sessions';

export function Count({ client, open }: { client: AgentsClient; open: (session: string) => void }) {
  useValue(client.sessions);
  const sessions = needingAttention(client);
  const [first] = sessions;
  if (!first) {
    return null;
  }
  const waiting = sessions.filter(session => waitsForMe(client, session)).length;
  const ended = sessions.length - waiting;
  const parts = [
    waiting && trans._n('%1 needs an answer', '%1 need an answer', waiting),
    ended && trans.__('%1 unread', ended)
  ];
  const words = parts.filter(Boolean).join(', ');
  return (
    <button
      type="button"
      className="jp-Agents-count"
      data-waiting={waiting > 0}
      aria-label={trans.__('Agent sessions: %1', words)}
      title={trans.__('Open “%1”', first.title)}
      onClick={() => open(first.id)}
    >
      <Icon icon={agentIcon} />
      {words}
    </button>
  );
}

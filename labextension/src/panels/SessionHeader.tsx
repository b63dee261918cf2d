/** A session panel's toolbar: its state, agent and folder, who is watching, and its menu. */
import React from 'react';

import { StateMark, Watchers } from '../common/controls';
import { environmentLabel } from '../common/environments';
import { useSession } from '../common/hooks';
import type { Services } from '../common/services';
import { stateLabel } from '../common/words';
import { trans } from '../translation';
import { GuardMark } from './guard';
import { LiveControls } from './LiveControls';
import { SessionMenuButton } from './menu';

export function SessionHeader({ id, client, commands }: Services & { id: string }) {
  const session = useSession(client, id);
  if (!session) {
    return null;
  }
  const agent = session.cwd
    ? trans.__('%1 in %2', session.agent_title, session.cwd)
    : session.agent_title;
  const where = [agent, environmentLabel(session)].filter(Boolean).join(' · ');
  return (
    <div className="jp-Agents-header">
      <StateMark state={session.state} />
      <span role="status" className="jp-Agents-line">
        {stateLabel(session.state)}
      </span>
      <span className="jp-Agents-where" title={where}>
        {where}
      </span>
      {session.scripted && (
        <span
          className="jp-Agents-badge"
          title={trans.__('The agent program is real, but its replies come from a script.')}
        >
          {trans.__('Scripted model')}
        </span>
      )}
      <GuardMark session={session} commands={commands} />
      <LiveControls session={session} commands={commands} />
      <Watchers people={session.watchers} />
      <SessionMenuButton id={id} commands={commands} label={trans.__('Session actions')} />
    </div>
  );
}

/** Leads from an attempt to its rivals, and from a session to the attempts that started from it. */
import React from 'react';

import { CommandIDs } from '../common/commands';
import { Button, Icon } from '../common/controls';
import { useValue } from '../common/hooks';
import { attemptsIcon } from '../common/icons';
import { useChat } from '../panels/context';
import { trans } from '../translation';

export function AttemptsLine() {
  const { id, client, commands } = useChat();
  const sessions = [...useValue(client.sessions).values()];
  const newest = sessions
    .filter(each => each.attempt && [each.id, each.attempt.session].includes(id))
    .sort((a, b) => b.created.localeCompare(a.created))[0];
  const attempt = newest?.attempt;
  if (!attempt) {
    return null;
  }
  const rivals = sessions.filter(each => each.attempt?.id === attempt.id);
  const kept = rivals.find(each => each.attempt?.kept);
  if (newest.id !== id && !kept && rivals.every(each => each.archived)) {
    return null;
  }
  const words =
    kept?.id === id
      ? trans.__('Kept, of %1 attempts', rivals.length)
      : newest.id === id
        ? trans.__('Attempt %1', attempt.number)
        : kept
          ? trans.__('Attempt %1 was kept', kept.attempt?.number)
          : trans._n('%1 attempt', '%1 attempts', rivals.length);
  return (
    <div className="jp-Agents-attemptsLine" role="group" aria-label={trans.__('Attempts')}>
      <Icon icon={attemptsIcon} />
      <span className="jp-Agents-line">{words}</span>
      <Button onClick={() => commands.execute(CommandIDs.compare, { attempts: attempt.id })}>
        {trans.__('Compare')}
      </Button>
      {kept && kept.id !== id && (
        <Button primary onClick={() => commands.execute(CommandIDs.open, { id: kept.id })}>
          {trans.__('Go On There')}
        </Button>
      )}
    </div>
  );
}

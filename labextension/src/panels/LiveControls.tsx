/** Follow, Take Over and Hand Back, in a session's toolbar. */
import type { CommandRegistry } from '@lumino/commands';
import React from 'react';

import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { followIcon } from '../common/icons';
import { trans } from '../translation';
import { following } from './following';

export function LiveControls(props: { session: Session; commands: CommandRegistry }) {
  const { session, commands } = props;
  const args = { id: session.id };
  const command = session.taken_over ? CommandIDs.handBack : CommandIDs.takeOver;
  return (
    <>
      {commands.isEnabled(command, args) && (
        <Button
          key={command}
          primary={session.taken_over !== null}
          title={commands.caption(command, args)}
          onClick={() => commands.execute(command, args)}
        >
          {session.taken_over ? trans.__('Hand Back') : trans.__('Take Over')}
        </Button>
      )}
      <IconButton
        icon={followIcon}
        label={trans.__('Follow the agent’s edits')}
        aria-pressed={useValue(following) === session.id}
        onClick={() => void commands.execute(CommandIDs.follow, args)}
      />
    </>
  );
}

/** Counts down to the moment at which the model is asked again, and offers to stop waiting. */
import React from 'react';

import type { EventOf } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout } from '../common/controls';
import { useNow } from '../common/hooks';
import { durationLabel } from '../common/measures';
import { useChat } from '../panels/context';
import { trans } from '../translation';

export function Retrying({ event }: { event: EventOf<'notice'> }) {
  const { id, commands } = useChat();
  // The browser's clock may be behind the server's.
  const waited = Math.max(useNow(1000) - Date.parse(event.time), 0) / 1000;
  const left = Math.ceil((event.retry_in ?? 0) - waited);
  return (
    <Callout level={event.level} text={event.text}>
      <span role="timer">
        {left > 0 ? trans.__('Trying again in %1', durationLabel(left)) : trans.__('Trying again…')}
      </span>
      <Button needs="editor" onClick={() => commands.execute(CommandIDs.interrupt, { id })}>
        {trans.__('Stop')}
      </Button>
    </Callout>
  );
}

/** Says who keeps the agent or its queue waiting, and how to go on. */
import React from 'react';

import type { Hold } from '../client/types';
import { Button } from '../common/controls';
import { useSession } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';

export function QueueHold() {
  const { id, client, focusPrompt } = useChat();
  const session = useSession(client, id);
  // In a terminal, to take over is to have the keyboard, which its bar shows.
  const taker = !session?.capabilities.terminal && session?.taken_over;
  const holds = session?.queue.flatMap(({ held }) => held ?? []) ?? [];
  const resume = () => {
    focusPrompt();
    return attempt(trans.__('Could not resume the queue'), client.api.act(id, 'resume'));
  };
  return (
    <div className="jp-Agents-held" aria-live="polite">
      {taker ? (
        <p>
          {trans.__('%1 has taken over.', taker.name)}{' '}
          {session.queue.length > 0
            ? trans.__('The agent and its queue wait for Hand Back, or a new prompt.')
            : trans.__('The agent waits for Hand Back, or a new prompt.')}
        </p>
      ) : (
        holds[0] && (
          <>
            <p>
              {causeOf(holds[0])}{' '}
              {trans._n(
                '%1 prompt is held, and new ones go first.',
                '%1 prompts are held, and new ones go first.',
                holds.length
              )}
            </p>
            <Button needs="editor" onClick={resume}>
              {trans.__('Resume Queue')}
            </Button>
          </>
        )
      )}
    </div>
  );
}

function causeOf({ cause, by }: Hold): string {
  if (cause === 'server') {
    return trans.__('The server was restarted.');
  } else if (!by) {
    return trans.__('The agent was stopped.');
  }
  return cause === 'edit'
    ? trans.__('%1 left an edit unfinished.', by.name)
    : trans.__('%1 stopped the agent.', by.name);
}

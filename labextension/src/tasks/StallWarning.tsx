/** Says that a person's background task will stop for approvals, and offers a mode that asks less. */
import React, { useState } from 'react';

import { useMayEdit } from '../client/role';
import { openTasks } from '../client/sessions';
import type { Permissions } from '../client/types';
import { Button, Callout } from '../common/controls';
import { useValue } from '../common/hooks';
import { modeLabel, stallWarning } from '../common/modes';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';

export function StallWarning() {
  const { id, client, focusPrompt } = useChat();
  const sessions = useValue(client.sessions);
  const highest = useValue(client.policy)?.permissions.at(-1) ?? 'auto';
  const [kept, keep] = useState<Permissions>();
  const me = client.status.get()?.user.username;
  const tasks = openTasks(sessions, id).filter(
    ({ task, settings }) =>
      !task.delegated && task.author.username === me && stallWarning(settings.permissions)
  );
  const mode = tasks[0]?.settings.permissions;
  if (!useMayEdit() || !mode || mode === kept) {
    return null;
  }
  const change = async () => {
    focusPrompt();
    for (const task of tasks) {
      await client.api.post('/sessions/{session}/tasks/{task}/permissions', {
        session: id,
        task: task.id,
        body: { permissions: highest }
      });
    }
  };
  return (
    <section aria-label={trans.__('Before you leave')}>
      <Callout level="warning" text={trans.__('Leaving this task alone? %1', stallWarning(mode))}>
        {highest !== mode && (
          <Button
            title={trans.__('For this session too, since a task never has more than its session')}
            onClick={() => attempt(trans.__('Could not change the permissions'), change())}
          >
            {trans.__('Set Session and Task to “%1”', modeLabel(highest))}
          </Button>
        )}
        <Button
          onClick={() => {
            focusPrompt();
            keep(mode);
          }}
        >
          {trans.__('Keep Asking')}
        </Button>
      </Callout>
    </section>
  );
}

/** What stopping or deleting a session does to its tasks, for the question that comes first. */
import type { AgentsClient } from '../client/client';
import { openTasks } from '../client/sessions';
import { trans } from '../translation';

export function stopWarning(client: AgentsClient, id: string) {
  const sessions = client.sessions.get();
  const { length } = openTasks(sessions, id);
  const jobs = sessions.get(id)?.jobs.filter(job => job.session !== id) ?? [];
  const warnings = [
    length > 0 &&
      trans._n(
        'Its background task is cancelled too. You can resume it later.',
        'Its %1 background tasks are cancelled too. You can resume them later.',
        length
      ),
    ...jobs.map(job => trans.__('“%1”, which a task left running, ends too.', job.title))
  ];
  return warnings.filter(Boolean).join(' ') || undefined;
}

export function deleteWarning(client: AgentsClient, id: string): string {
  const { length } = [...client.sessions.get().values()].filter(({ task }) => task?.parent === id);
  const always = trans.__(
    'The transcript is erased for everyone, for good, with its notes in memory. Files and their history stay.'
  );
  const tasks = trans._n(
    'Its background task is deleted too.',
    'Its %1 background tasks are deleted too.',
    length
  );
  return length === 0 ? always : `${always} ${tasks}`;
}

/** How tasks appear in the list of sessions. */
import type { Session } from '../client/types';
import { trans } from '../translation';

/** The same sessions, with each task after its parent, where that is among them. */
export function underParents(sessions: Session[]): Session[] {
  const tasks = new Map(sessions.map(({ id }): [string, Session[]] => [id, []]));
  const tops: Session[] = [];
  sessions.forEach(session => (tasks.get(session.task?.parent ?? '') ?? tops).push(session));
  const family = (top: Session): Session[] => [top, ...(tasks.get(top.id) ?? []).flatMap(family)];
  return tops.flatMap(family);
}

/** A task gives back its runtime when it ends, and "Stopped" would say little. */
export function taskLabel({ task, state }: Session): string | undefined {
  if (!task || state !== 'stopped') {
    return undefined;
  }
  return {
    waiting: trans.__('Queued'),
    running: trans.__('Working'),
    completed: trans.__('Done'),
    failed: trans.__('Failed'),
    cancelled: trans.__('Cancelled'),
    interrupted: trans.__('Cut short')
  }[task.state];
}

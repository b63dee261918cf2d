/** Which of a session's tasks have not ended. */
import type { Session } from '../client/types';

type Task = NonNullable<Session['task']>;
export type TaskSession = Session & { task: Task };

export function isOpen({ state }: Pick<Task, 'state'>): boolean {
  return state === 'running' || state === 'waiting';
}

/** Those that run or wait, in the order in which they will end. */
export function openTasks(sessions: ReadonlyMap<string, Session>, parent: string): TaskSession[] {
  const order = ({ task, created }: TaskSession) => task.state + created;
  return [...sessions.values()]
    .filter((each): each is TaskSession => each.task?.parent === parent && isOpen(each.task))
    .sort((a, b) => order(a).localeCompare(order(b)));
}

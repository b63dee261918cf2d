/** What is still running: a session's runtime, and its tasks. */
import type { Session } from './types';

type Task = NonNullable<Session['task']>;
export type TaskSession = Session & { task: Task };

export function hasRuntime({ state }: Session): boolean {
  return state !== 'stopped' && state !== 'failed';
}

/** Whether a task has yet to end. */
export function isOpen({ state }: Pick<Task, 'state'>): boolean {
  return state === 'running' || state === 'waiting';
}

/** A session's tasks that run or wait, in the order in which they will end. */
export function openTasks(sessions: ReadonlyMap<string, Session>, parent: string): TaskSession[] {
  const order = ({ task, created }: TaskSession) => task.state + created;
  return [...sessions.values()]
    .filter((each): each is TaskSession => each.task?.parent === parent && isOpen(each.task))
    .sort((a, b) => order(a).localeCompare(order(b)));
}

/** Whether the session is an attempt that nobody has kept. */
export function isOnTrial(session: Session | undefined): boolean {
  return session?.attempt?.kept === false && session.files_at !== '';
}

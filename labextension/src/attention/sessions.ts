/** Which sessions need this person's attention, and why. */
import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { isOpen } from '../client/sessions';
import type { Session } from '../client/types';
import { trans } from '../translation';

export type Unread = NonNullable<Session['unread']>[number];

function me(client: AgentsClient): string | undefined {
  return client.status.get()?.user.username;
}

/** The session's latest turn or task that has ended unseen by this person. */
export function unread(client: AgentsClient, session: Session): Unread | undefined {
  return session.unread?.findLast(
    ({ username }) => mayEdit() && (username === null || username === me(client))
  );
}

/** Whether the session needs an answer about the person's own work. A task asks through its parent. */
export function waitsForMe(client: AgentsClient, session: Session): boolean {
  const sessions = client.sessions.get();
  const askers = session.requests.map(({ task }) => sessions.get(task ?? '') ?? session);
  return (
    session.state === 'waiting' &&
    !(session.task && isOpen(session.task)) &&
    (askers.length > 0 ? askers : [session]).some(
      ({ prompter, owner }) => (prompter ?? owner.username) === me(client)
    )
  );
}

/** Sessions that need an answer, then those with something unread. */
export function needingAttention(client: AgentsClient): Session[] {
  const sessions = [...client.sessions.get().values()];
  const waiting = sessions.filter(session => waitsForMe(client, session));
  return [...new Set([...waiting, ...sessions.filter(session => unread(client, session))])];
}

export function endingWords(session: Session, { state, task }: Unread) {
  const title = task ?? session.title;
  return {
    completed: trans.__('“%1” is done', title),
    failed: trans.__('“%1” failed', title),
    interrupted: trans.__('“%1” was cut short', title)
  }[state];
}

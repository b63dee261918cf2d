/** The project's schedules, kept current. */
import type { AgentsClient } from '../client/client';
import type { Reply } from '../client/routes';
import { Value } from '../client/value';
import { ownZone } from './when';

export const listing = new Value<Reply<'/schedules'>>({ schedules: [], caveat: null });

export function followSchedules(client: AgentsClient): void {
  let asked = 0;
  const refresh = async () => {
    const mine = ++asked;
    const found = await client.api.get('/schedules', { timezone: ownZone() });
    if (mine === asked) {
      listing.set(found);
    }
  };
  const soon = () =>
    void refresh().catch((error: unknown) =>
      console.warn('jupyter-agents: could not list the schedules:', error)
    );
  client.socket.news.connect((_, news) => {
    // All the sessions come whenever the socket has connected again.
    if (news.type === 'schedules' || (news.type === 'sessions' && news.all)) {
      soon();
    }
  });
  if (client.socket.state.get() === 'open') {
    soon();
  }
}

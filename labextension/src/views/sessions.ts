/** Makes the command that opens a kind of view on one session. */
import type { JupyterFrontEnd } from '@jupyterlab/application';

import { takes } from '../common/commands';
import type { SessionPanels } from '../panels/panels';
import { trans } from '../translation';
import { type TabKind, Tabs, type Views } from './tabs';

export interface SessionView<Args> extends TabKind<Args> {
  title: string;
  caption?: string;
  /** What each argument beside `session` means. */
  describes: Record<Exclude<keyof Args, 'session'>, string>;
}

export function addSessionView<Args extends { session: string }>(
  app: JupyterFrontEnd,
  views: Views,
  panels: SessionPanels,
  kind: SessionView<Args>
): void {
  const { client } = views.services;
  const tabs = new Tabs(app, views, kind);
  // A session's menu passes the session as `id`.
  const sessionOf = ({ session, id }: { session?: string; id?: string }) =>
    session ?? id ?? panels.tracker.currentWidget?.session;
  const described = Object.entries({ session: trans.__('The session'), ...kind.describes });

  tabs.addCommand(trans.__('Agents'), {
    label: kind.title,
    caption: kind.caption,
    describedBy: takes(
      Object.fromEntries(described.map(([name, description]) => [name, ['string', description]]))
    ),
    isEnabled: args => sessionOf(args) !== undefined,
    execute: async args => {
      const session = sessionOf(args);
      if (session) {
        await client.session(session);
        const given = described.map(([name]) => [name, args[name] ?? undefined]);
        tabs.open({ ...Object.fromEntries(given), session } as Args);
      }
    }
  });
}

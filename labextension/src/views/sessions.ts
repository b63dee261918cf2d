/** Makes the command that opens a kind of view on one session. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICommandPalette } from '@jupyterlab/apputils';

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
  kind: SessionView<Args>,
  to: { app: JupyterFrontEnd; views: Views; panels: SessionPanels; palette: ICommandPalette | null }
): void {
  const { app, views, panels, palette } = to;
  const { client } = views.services;
  const tabs = new Tabs(app, views, kind);
  // A session's menu passes the session as `id`.
  const sessionOf = ({ session, id }: { session?: string; id?: string }) =>
    session ?? id ?? panels.tracker.currentWidget?.session;
  const described = Object.entries({ session: trans.__('The session'), ...kind.describes });

  app.commands.addCommand(kind.command, {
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
  tabs.restore();
  palette?.addItem({ command: kind.command, category: trans.__('Agents') });
}

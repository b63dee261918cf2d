/** Makes commands of actions on one session. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICommandPalette } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import { attempt } from '../common/report';
import type { SessionPanels } from '../panels/panels';
import { mayEdit } from '../people/role';

export interface Action {
  label: string;
  caption: string;
  failure: string;
  /** Whether it changes nothing, so that a viewer may do it too. */
  looks?: boolean;
  enabled?: (session: Session) => boolean;
  toggled?: (session: Session) => boolean;
  run: (session: Session) => Promise<unknown> | void;
}

export function addActions(
  actions: Record<string, Action>,
  to: {
    app: JupyterFrontEnd;
    client: AgentsClient;
    panels: SessionPanels;
    palette: ICommandPalette | null;
    trans: TranslationBundle;
  }
): void {
  const { app, client, panels, palette, trans } = to;
  const sessionOf = ({ id }: ReadonlyPartialJSONObject): Session | undefined => {
    const chosen = typeof id === 'string' ? id : panels.tracker.currentWidget?.session;
    return client.sessions.get().get(chosen ?? '');
  };
  const id = { type: 'string', description: trans.__('The session; by default the current one') };

  for (const [command, action] of Object.entries(actions)) {
    app.commands.addCommand(command, {
      label: action.label,
      caption: action.caption,
      describedBy: { args: { type: 'object', properties: { id } } },
      isEnabled: args => {
        const session = sessionOf(args);
        const allowed = action.looks || mayEdit();
        return allowed && session !== undefined && (action.enabled?.(session) ?? true);
      },
      isToggled:
        action.toggled &&
        (args => [sessionOf(args)].some(session => session && action.toggled?.(session))),
      execute: async args => {
        const session = sessionOf(args);
        if (session) {
          await attempt(action.failure, Promise.resolve(action.run(session)));
        }
      }
    });
    palette?.addItem({ command, category: trans.__('Agents') });
  }
}

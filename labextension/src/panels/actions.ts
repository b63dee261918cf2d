/** Makes commands of actions on one session. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICommandPalette } from '@jupyterlab/apputils';
import type { ReadonlyPartialJSONObject } from '@lumino/coreutils';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import type { Session } from '../client/types';
import { takes } from '../common/commands';
import { attempt } from '../common/report';
import { trans } from '../translation';
import type { SessionPanels } from './panels';

export interface SessionAction {
  label: string;
  caption: string;
  failure: string;
  /** Whether the action changes nothing, so that a viewer may do it too. */
  forViewers?: boolean;
  enabled?: (session: Session) => boolean;
  toggled?: (session: Session) => boolean;
  run: (session: Session) => Promise<unknown> | void;
}

export function addActions(
  actions: Record<string, SessionAction>,
  to: {
    app: JupyterFrontEnd;
    client: AgentsClient;
    panels: SessionPanels;
    palette: ICommandPalette | null;
  }
): void {
  const { app, client, panels, palette } = to;
  const sessionOf = ({ id }: ReadonlyPartialJSONObject): Session | undefined => {
    const chosen = typeof id === 'string' ? id : panels.tracker.currentWidget?.session;
    return client.sessions.get().get(chosen ?? '');
  };

  for (const [command, action] of Object.entries(actions)) {
    app.commands.addCommand(command, {
      label: action.label,
      caption: action.caption,
      describedBy: takes({ id: ['string', trans.__('The session; by default the current one')] }),
      isEnabled: args => {
        const session = sessionOf(args);
        const allowed = action.forViewers || mayEdit();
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

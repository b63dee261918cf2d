/** Notifies when a session waits for an answer and its panel is out of sight. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { Notification } from '@jupyterlab/apputils';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { ITranslator } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import { bundle } from '../common/words';
import { IAgentsClient, ISessionPanels } from '../tokens';
import type { SessionPanels } from './panels';

const ID = 'jupyter-agents:attention';

export const attentionPlugin: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: 'Notifies when a session that is out of sight needs an answer.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, ISettingRegistry],
  optional: [ITranslator],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    registry: ISettingRegistry,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    /** Each waiting session's notification, or null where none was called for. */
    const waiting = new Map<string, string | null>();

    const concernsMe = (session: Session): boolean => {
      const panel = panels.find(session.id);
      const mine = session.owner.username === client.status.get()?.user.username;
      return panel ? !panel.isVisible : mine;
    };
    const notify = ({ id, title, attention }: Session): string =>
      Notification.info(
        attention ? `${title}: ${attention}` : trans.__('“%1” needs an answer', title),
        {
          autoClose: false,
          actions: [{ label: trans.__('Open'), callback: () => void panels.open(id) }]
        }
      );

    void Promise.all([registry.load(ID), app.restored]).then(([settings]) => {
      const update = (): void => {
        const sessions = client.sessions.get();
        for (const [id, notification] of waiting) {
          if (sessions.get(id)?.state !== 'waiting') {
            waiting.delete(id);
            if (notification) {
              Notification.dismiss(notification);
            }
          }
        }
        for (const session of sessions.values()) {
          if (session.state === 'waiting' && !waiting.has(session.id)) {
            const wanted = settings.composite.notify && concernsMe(session);
            waiting.set(session.id, wanted ? notify(session) : null);
          }
        }
      };
      client.sessions.changed.connect(update);
    });
  }
};

/** Tells a person when their sessions end or need an answer, and marks what they have seen. */
import { ILabShell, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import { isOpen } from '../client/sessions';
import type { Session } from '../client/types';
import { attempt } from '../common/report';
import { linked } from '../panels/linked';
import type { SessionPanels } from '../panels/panels';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { AwaySummary } from './away';
import { Count } from './Count';
import { type Notice, Notices } from './notices';
import { endingWords, needingAttention, unread, waitsForMe } from './sessions';

const ID = 'jupyter-agents:attention';
const TYPES = { completed: 'success', failed: 'error', interrupted: 'warning' } as const;
/** Someone whose window has not been in use for this long was away. */
const AWAY_MS = 10 * 60_000;

export const attentionPlugin: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: 'Notifies when a session that is out of sight ends or needs an answer.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, ISettingRegistry],
  optional: [ILabShell, IStatusBar],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    registry: ISettingRegistry,
    shell: ILabShell | null,
    statusBar: IStatusBar | null
  ) => {
    const open = (id: string) =>
      void attempt(trans.__('Could not open the session'), panels.open(id));
    const inSight = (id: string | undefined) => panels.inSight(id ?? '');

    statusBar?.registerStatusItem(ID, {
      item: ReactWidget.create(<Count client={client} open={open} />),
      align: 'right',
      rank: 2,
      isActive: () => needingAttention(client).length > 0,
      activeStateChanged: client.sessions.changed as never
    });

    /** By session, the time of the last ending that was reported to the server as seen. */
    const lastSeen = new Map<string, string>();
    const markSeen = (session: Session): void => {
      const latest = unread(client, session)?.time ?? lastSeen.get(session.id) ?? '';
      if (mayEdit() && lastSeen.get(session.id) !== latest) {
        lastSeen.set(session.id, latest);
        client.api.act(session.id, 'seen').catch(() => lastSeen.delete(session.id));
      }
    };

    const noticeOf = (session: Session): Notice | null => {
      const { id, title, attention, requests, task } = session;
      const [hidden, away] = [!inSight(id), !document.hasFocus()];
      const opened = panels.find(id) && session.state === 'waiting' && !(task && isOpen(task));
      if (waitsForMe(client, session) || (opened && mayEdit())) {
        const text = attention ? `${title}: ${attention}` : trans.__('“%1” needs an answer', title);
        const inLab = hidden && !inSight(requests[0]?.task);
        return { key: 'waiting', text, type: 'info', lasting: true, inLab, onDesktop: away };
      }
      const ending = unread(client, session);
      if (!ending?.username) {
        return null;
      }
      const [text, type] = [endingWords(session, ending), TYPES[ending.state]];
      return { key: ending.time, text, type, lasting: false, inLab: hidden, onDesktop: away };
    };

    void Promise.all([registry.load(ID), app.restored]).then(async ([settings]) => {
      const notices = new Notices(open, () => settings.composite.desktop === true);
      const away = new AwaySummary({ client, commands: app.commands }, shell);
      const summarize = () => (settings.composite.notify ? away.show().catch(() => 0) : 0);
      // The summary stands for several toasts, and a link has brought the person to what matters.
      let toastsLeft = linked.session || (await summarize()) > 1 ? 0 : 1;
      /** When the window lost the focus. Nothing counts as seen until the summary has been made. */
      let left: number | null = null;
      const update = (): void => {
        const due = new Map<string, Notice>();
        for (const session of client.sessions.get().values()) {
          const notice = settings.composite.notify ? noticeOf(session) : null;
          if (notice) {
            due.set(session.id, { ...notice, inLab: notice.inLab && toastsLeft-- > 0 });
          }
          if (inSight(session.id) && document.hasFocus() && left === null) {
            markSeen(session);
          }
          const title = panels.find(session.id)?.title;
          const mark = unread(client, session) && !inSight(session.id) ? 'true' : '';
          if (title && (title.dataset.unread ?? '') !== mark) {
            title.dataset = { ...title.dataset, unread: mark };
          }
        }
        notices.set(due);
        toastsLeft = client.sessions.get().size > 0 ? Infinity : toastsLeft;
      };
      update();
      client.sessions.changed.connect(update);
      panels.tracker.currentChanged.connect(update);
      shell?.layoutModified.connect(update);
      const back = async () => {
        if (left !== null && Date.now() - left > AWAY_MS) {
          await summarize();
        }
        left = null;
        update();
      };
      // A click in an output's frame blurs the window, though the document keeps the focus.
      window.addEventListener('blur', () => (left = document.hasFocus() ? null : Date.now()));
      window.addEventListener('focus', () => void back());
    });
  }
};

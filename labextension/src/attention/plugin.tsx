/** Tells a person when their sessions end or need an answer, and marks what they have seen. */
import { ILabShell, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ISettingRegistry } from '@jupyterlab/settingregistry';
import { IStatusBar } from '@jupyterlab/statusbar';
import { ITranslator } from '@jupyterlab/translation';
import { ReactWidget } from '@jupyterlab/ui-components';
import React from 'react';

import type { AgentsClient } from '../client/client';
import type { Session } from '../client/types';
import { attempt } from '../common/report';
import { bundle } from '../common/words';
import type { SessionPanels } from '../panels/panels';
import { mayEdit } from '../people/role';
import { isOpen } from '../tasks/open';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { calling, endingWords, unread, waitsForMe } from './calls';
import { Count } from './Count';
import { type Notice, Notices } from './notices';

const ID = 'jupyter-agents:attention';
const TYPES = { completed: 'success', failed: 'error', interrupted: 'warning' } as const;
/** After a long absence, the status bar has the rest. */
const MOST_AT_START = 3;

export const attentionPlugin: JupyterFrontEndPlugin<void> = {
  id: ID,
  description: 'Notifies when a session that is out of sight ends or needs an answer.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, ISettingRegistry],
  optional: [ILabShell, IStatusBar, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    registry: ISettingRegistry,
    shell: ILabShell | null,
    statusBar: IStatusBar | null,
    translator: ITranslator | null
  ) => {
    const trans = bundle(translator);
    const open = (id: string) =>
      void attempt(trans.__('Could not open the session'), panels.open(id));
    const inSight = (id: string | undefined) => panels.find(id ?? '')?.isVisible ?? false;

    statusBar?.registerStatusItem(ID, {
      item: ReactWidget.create(<Count client={client} open={open} trans={trans} />),
      align: 'right',
      rank: 2,
      isActive: () => calling(client).length > 0,
      activeStateChanged: client.sessions.changed as never
    });

    /** The last thing that the server was told is seen, by session. */
    const told = new Map<string, string>();
    const markSeen = (session: Session): void => {
      const latest = unread(client, session)?.time ?? told.get(session.id) ?? '';
      if (mayEdit() && told.get(session.id) !== latest) {
        told.set(session.id, latest);
        client.api.act(session.id, 'seen').catch(() => told.delete(session.id));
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
      const [text, type] = [endingWords(session, ending, trans), TYPES[ending.state]];
      return { key: ending.time, text, type, lasting: false, inLab: hidden, onDesktop: away };
    };

    void Promise.all([registry.load(ID), app.restored]).then(([settings]) => {
      const notices = new Notices(open, () => settings.composite.desktop === true, trans);
      let room = MOST_AT_START;
      const update = (): void => {
        const due = new Map<string, Notice>();
        for (const session of client.sessions.get().values()) {
          const notice = settings.composite.notify ? noticeOf(session) : null;
          if (notice) {
            due.set(session.id, { ...notice, inLab: notice.inLab && room-- > 0 });
          }
          if (inSight(session.id) && document.hasFocus()) {
            markSeen(session);
          }
          const title = panels.find(session.id)?.title;
          const mark = unread(client, session) && !inSight(session.id) ? 'true' : '';
          if (title && (title.dataset.unread ?? '') !== mark) {
            title.dataset = { ...title.dataset, unread: mark };
          }
        }
        notices.set(due);
        room = client.sessions.get().size > 0 ? Infinity : room;
      };
      update();
      client.sessions.changed.connect(update);
      panels.tracker.currentChanged.connect(update);
      shell?.layoutModified.connect(update);
      window.addEventListener('focus', update);
    });
  }
};

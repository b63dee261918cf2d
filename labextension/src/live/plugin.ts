/** Adds bars and markers to documents, and the commands for working beside an agent. */
import { ILabShell, type JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { IDocumentManager, IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { Throttler } from '@lumino/polling';
import type { Widget } from '@lumino/widgets';

import type { AgentsClient } from '../client/client';
import type { EditPlace } from '../client/types';
import { CommandIDs } from '../common/commands';
import { reserveFocus } from '../keyboard/reserve';
import { addActions, type SessionAction } from '../panels/actions';
import { following } from '../panels/following';
import type { SessionPanels } from '../panels/panels';
import { prompted } from '../panels/prompted';
import { IAgentsClient, ISessionPanels } from '../tokens';
import { trans } from '../translation';
import { addBar } from './Bar';
import { showMarkers } from './markers';
import { reveal } from './reveal';
import { keepTypedCells, TYPING_MS } from './typedCells';

const FOLLOW_EVERY_MS = 300;

export const markersPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:markers',
  description: 'Marks agents’ edits in open documents, and says when one could not be merged.',
  autoStart: true,
  requires: [IAgentsClient, IDocumentWidgetOpener],
  activate: (app, client: AgentsClient, opener: IDocumentWidgetOpener) => {
    const services = { client, commands: app.commands };
    const equipped = new WeakSet<Widget>();
    const equip = (widget: Widget): void => {
      if (widget instanceof DocumentWidget && !equipped.has(widget)) {
        equipped.add(widget);
        addBar(widget as DocumentWidget, services);
        showMarkers(widget as DocumentWidget, services);
        keepTypedCells(widget as DocumentWidget);
      }
    };
    opener.opened.connect((_, widget) => equip(widget));
    void app.restored.then(() => [...app.shell.widgets('main')].forEach(equip));
  }
};

export const takeOverPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:take-over',
  description: 'Adds the commands that follow an agent, take over from it and hand back.',
  autoStart: true,
  requires: [IAgentsClient, ISessionPanels, IDocumentManager],
  optional: [ILabShell, ICommandPalette],
  activate: (
    app,
    client: AgentsClient,
    panels: SessionPanels,
    documents: IDocumentManager,
    shell: ILabShell | null,
    palette: ICommandPalette | null
  ) => {
    const { api } = client;
    const actions: Record<string, SessionAction> = {
      [CommandIDs.follow]: {
        forViewers: true,
        label: trans.__('Follow Agent'),
        caption: trans.__('Open each file that the agent edits, at the edit'),
        failure: trans.__('Could not follow the agent'),
        toggled: ({ id }) => following.get() === id,
        run: ({ id }) => following.set(following.get() === id ? null : id)
      },
      [CommandIDs.takeOver]: {
        label: trans.__('Take Over from Agent'),
        caption: trans.__('Interrupt the agent, and put the cursor at its last edit'),
        failure: trans.__('Could not take over'),
        enabled: ({ running, capabilities }) => running !== null && !capabilities.terminal,
        run: async ({ id }) => {
          const mayFocus = reserveFocus();
          await api.act(id, 'take-over');
          const { edit } = await api.get('/sessions/{session}/last-edit', { session: id });
          return edit && reveal(documents, shell, edit, mayFocus);
        }
      },
      [CommandIDs.handBack]: {
        label: trans.__('Hand Back to Agent'),
        caption: trans.__('Let the agent carry on, and tell it what people have changed'),
        failure: trans.__('Could not hand back'),
        enabled: session => session.taken_over !== null,
        run: ({ id }) => api.act(id, 'hand-back').then(() => prompted.emit(id))
      }
    };
    addActions(actions, { app, client, panels, palette });
    follow(client, place => reveal(documents, shell, place, () => false));
  }
};

function follow(client: AgentsClient, show: (place: EditPlace) => Promise<void>): void {
  let shown: string | undefined;
  let typedAt = -Infinity;
  const showLastEdit = async (): Promise<void> => {
    const id = following.get();
    const place =
      id && (await client.api.get('/sessions/{session}/last-edit', { session: id })).edit;
    if (place && place.version !== shown && following.get() === id) {
      shown = place.version;
      if (performance.now() - typedAt > TYPING_MS) {
        await show(place);
      }
    }
  };
  const throttled = new Throttler(
    () =>
      void showLastEdit().catch(error => console.warn('jupyter-agents: could not follow:', error)),
    { limit: FOLLOW_EVERY_MS, edge: 'trailing' }
  );
  following.changed.connect(() => {
    shown = undefined;
    void throttled.invoke();
  });
  client.socket.news.connect((_, news) => {
    if (news.type === 'files' && following.get()) {
      void throttled.invoke();
    }
  });
  const onKey = ({ target }: KeyboardEvent): void => {
    if (target instanceof Element && target.closest('.jp-Document')) {
      typedAt = performance.now();
    }
  };
  document.addEventListener('keydown', onKey, { capture: true });
}

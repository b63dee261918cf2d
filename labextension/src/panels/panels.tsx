/** The open session panels, and which kind of content shows each driver's sessions. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { MainAreaWidget, WidgetTracker } from '@jupyterlab/apputils';
import { ReactWidget, Toolbar } from '@jupyterlab/ui-components';
import type { Widget } from '@lumino/widgets';
import React from 'react';

import type { AgentsClient } from '../client/client';
import { mayEdit } from '../client/role';
import type { Session } from '../client/types';
import { agentIcon, terminalTabIcon } from '../common/icons';
import { reserveFocus } from '../keyboard/reserve';
import { trans } from '../translation';
import { draftsOf } from './drafts';
import { SessionHeader } from './SessionHeader';

/** Makes a panel's content. Async, so that the content's code can load on first use. */
export type ContentFactory = (session: Session) => Promise<Widget>;

export class SessionPanel extends MainAreaWidget {
  constructor(
    readonly session: string,
    content: Widget
  ) {
    // The default toolbar would fold a header that fills its width away into a pop-up.
    super({ content, toolbar: new Toolbar() });
    this.id = `jp-agents-session-${session}`;
    this.addClass('jp-Agents-panel');
  }
}

export class SessionPanels {
  readonly tracker = new WidgetTracker<SessionPanel>({ namespace: 'agents' });
  /** Elements outside any panel that show a session's turn, as under a cell, with its id. */
  readonly elsewhere = new Map<HTMLElement, string>();

  private readonly factories = new Map<string, ContentFactory>();

  /** @param docked Whether the main area holds many tabs, as JupyterLab's does and Notebook's not. */
  constructor(
    private readonly app: JupyterFrontEnd,
    private readonly client: AgentsClient,
    private readonly docked: boolean
  ) {
    client.sessions.changed.connect(() => this.tracker.forEach(panel => this.update(panel)));
  }

  /** Show a driver's sessions with this factory. `*` is for drivers that have none of their own. */
  register(driver: string, factory: ContentFactory): void {
    this.factories.set(driver, factory);
  }

  find(id: string): SessionPanel | undefined {
    return this.tracker.find(panel => panel.session === id);
  }

  inSight(id: string): boolean {
    const shown = [...this.elsewhere].some(([node, of]) => of === id && node.offsetParent !== null);
    return shown || (this.find(id)?.isVisible ?? false);
  }

  /** Show a session that someone has asked for. If stopped, its agent starts ahead of a prompt. */
  async open(id: string, mayFocus = reserveFocus()): Promise<SessionPanel> {
    const panel = await this.show(id, mayFocus);
    const session = this.client.sessions.get().get(id);
    // People open a task to read its result, so a task's agent is not started.
    if (mayEdit() && session?.state === 'stopped' && !session.task) {
      this.client.api.act(id, 'warm').catch(() => undefined); // A failure shows on sending.
    }
    return panel;
  }

  /** Bring a session's panel forward, opening it beside the current document if need be. */
  async show(id: string, mayFocus = reserveFocus()): Promise<SessionPanel> {
    const panel = this.find(id) ?? (await this.create(id));
    if (mayFocus()) {
      this.app.shell.activateById(panel.id);
    }
    return panel;
  }

  private async create(id: string): Promise<SessionPanel> {
    const { client } = this;
    const session = await client.session(id);
    const factory = this.factories.get(session.driver) ?? this.factories.get('*');
    if (!factory) {
      throw new Error(trans.__('No panel can show a %1 session.', session.driver));
    }
    const content = await factory(session);
    const meanwhile = this.find(id);
    if (meanwhile) {
      content.dispose();
      return meanwhile;
    }

    const panel = new SessionPanel(id, content);
    const header = ReactWidget.create(
      <SessionHeader id={id} client={client} commands={this.app.commands} />
    );
    header.addClass('jp-Agents-headerItem');
    panel.toolbar.addItem('session', header);
    panel.title.icon = session.capabilities.terminal ? terminalTabIcon : agentIcon;

    const sibling = this.tracker.currentWidget;
    this.app.shell.add(panel, this.docked ? 'main' : 'right', {
      ...(sibling ? { mode: 'tab-after', ref: sibling.id } : { mode: 'split-right' }),
      activate: false
    });
    void this.tracker.add(panel);
    // With the panel as the receiver, the connection ends when the panel does.
    draftsOf(id).all.changed.connect(() => this.update(panel), panel);
    this.update(panel);
    return panel;
  }

  private update(panel: SessionPanel): void {
    const session = this.client.sessions.get().get(panel.session);
    if (!session) {
      // A deleted session's panel stays for as long as it shows text that was never sent.
      if (Object.values(draftsOf(panel.session).all.get()).every(draft => !draft?.text)) {
        panel.dispose();
      }
      return;
    }
    panel.title.label = session.title;
    panel.title.caption = `${session.title} (${session.agent_title})`;
    if (panel.title.dataset.agent !== session.state) {
      panel.title.dataset = { ...panel.title.dataset, agent: session.state };
    }
  }
}

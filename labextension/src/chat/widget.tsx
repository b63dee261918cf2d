/** The chat as a JupyterLab widget: it holds the transcript's lease, and lays the parts out. */
import { ReactWidget } from '@jupyterlab/ui-components';
import type { IDisposable } from '@lumino/disposable';
import React, { createRef, type ReactNode, useMemo } from 'react';

import { AccountLine } from '../accounts/AccountLine';
import type { Transcript } from '../client/transcript';
import type { Reference } from '../client/types';
import { Connection } from '../common/Connection';
import { useSession, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { PolicyNotice } from '../course/PolicyNotice';
import { CopyBar } from '../environments/CopyBar';
import { focusOnceDrawn } from '../keyboard/reserve';
import { type Surroundings, SurroundingsContext } from '../markdown/context';
import { LiveTasks } from '../tasks/LiveTasks';
import { ParentLine } from '../tasks/Origins';
import { ChatContext, type ChatHandle, type ChatServices, useChat } from './context';
import { Conversation } from './Conversation';
import { Held } from './Held';
import { Leftovers } from './Leftovers';
import { PendingRequest } from './PendingRequest';
import { PromptBox } from './PromptBox';
import { Queue } from './Queue';
import type { Scroller } from './Scroller';

export type Renderers = Omit<Surroundings, 'place'>;

export class ChatWidget extends ReactWidget {
  private readonly handle: ChatHandle;
  private readonly watched: { transcript: Transcript; lease: IDisposable };
  private readonly scroller = createRef<Scroller>();
  private readonly prompt = createRef<HTMLTextAreaElement>();
  private sending = Promise.resolve(true);

  constructor(
    services: ChatServices,
    private readonly renderers: Renderers
  ) {
    super();
    this.addClass('jp-Agents-chat');
    this.watched = services.client.watch(services.id);
    this.handle = {
      ...services,
      send: (text, context) => this.send(text, context),
      focusPrompt: () => this.prompt.current?.focus()
    };
  }

  override dispose(): void {
    this.watched.lease.dispose();
    super.dispose();
  }

  protected override onActivateRequest(): void {
    focusOnceDrawn(this, this.handle.focusPrompt);
  }

  protected override render(): React.JSX.Element {
    return (
      <ChatContext.Provider value={this.handle}>
        <Connection client={this.handle.client} trans={this.handle.trans} />
        <PolicyNotice client={this.handle.client} trans={this.handle.trans} />
        <CopyBar />
        <AccountLine />
        <ParentLine />
        <WithSurroundings renderers={this.renderers}>
          <Conversation transcript={this.watched.transcript} scroller={this.scroller} />
          <div className="jp-Agents-dock">
            <LiveTasks />
            <Held />
            <Queue />
            <Leftovers />
            <PendingRequest />
            <PromptBox input={this.prompt} />
          </div>
        </WithSurroundings>
      </ChatContext.Provider>
    );
  }

  /** Prompts go one after another, so that they arrive in the order in which they were typed. */
  private send(text: string, context?: Reference[]): Promise<boolean> {
    const { id, client, trans } = this.handle;
    this.scroller.current?.follow();
    this.sending = this.sending.then(() =>
      attempt(
        trans.__('Could not send the prompt'),
        client.api.post('/sessions/{session}/prompts', { session: id, body: { text, context } })
      )
    );
    return this.sending;
  }
}

export function WithSurroundings({
  renderers,
  children
}: {
  renderers: Renderers;
  children: ReactNode;
}) {
  const { id, client } = useChat();
  const cwd = useSession(client, id)?.cwd ?? '';
  const root = useValue(client.status)?.root;
  const value = useMemo(() => ({ ...renderers, place: { cwd, root } }), [renderers, cwd, root]);
  return <SurroundingsContext.Provider value={value}>{children}</SurroundingsContext.Provider>;
}

/** The chat as a JupyterLab widget, which holds the transcript's lease and lays the parts out. */
import { ReactWidget } from '@jupyterlab/ui-components';
import type { IDisposable } from '@lumino/disposable';
import React, { createRef } from 'react';

import type { Transcript } from '../client/transcript';
import type { Reference } from '../client/types';
import { attempt } from '../common/report';
import { focusOnceDrawn } from '../keyboard/reserve';
import type { Renderers } from '../markdown/context';
import type { ChatHandle, ChatServices } from '../panels/context';
import { prompted } from '../panels/prompted';
import { NameLine } from '../people/name';
import { LiveTasks } from '../tasks/LiveTasks';
import { ParentLine } from '../tasks/Origins';
import { StallWarning } from '../tasks/StallWarning';
import { trans } from '../translation';
import { Conversation } from './Conversation';
import { Frame } from './Frame';
import { LiveJobs } from './LiveJobs';
import { PendingRequest } from './PendingRequest';
import { PromptBox } from './PromptBox';
import { Queue } from './Queue';
import { QueueHold } from './QueueHold';
import type { Scroller } from './Scroller';
import { UnsentTexts } from './UnsentTexts';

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
    prompted.connect((_, id) => id === services.id && this.scroller.current?.follow(), this);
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
      <Frame chat={this.handle} renderers={this.renderers}>
        <ParentLine />
        <Conversation transcript={this.watched.transcript} scroller={this.scroller} />
        <div className="jp-Agents-dock">
          <NameLine />
          <LiveTasks />
          <StallWarning />
          <LiveJobs />
          <QueueHold />
          <Queue />
          <UnsentTexts />
          <PendingRequest />
          <PromptBox input={this.prompt} />
        </div>
      </Frame>
    );
  }

  /** Prompts go one after another, so that they arrive in the order in which they were typed. */
  private send(text: string, context?: Reference[]): Promise<boolean> {
    const { id, client } = this.handle;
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

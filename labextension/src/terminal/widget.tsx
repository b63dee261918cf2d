/** A shared terminal as a JupyterLab widget, which owns the screen and lays the parts out. */
import { ReactWidget } from '@jupyterlab/ui-components';
import type { IDisposable } from '@lumino/disposable';
import React, { useCallback, useEffect, useState } from 'react';

import { Frame } from '../chat/Frame';
import { PendingRequest } from '../chat/PendingRequest';
import { UnsentTexts } from '../chat/UnsentTexts';
import type { Transcript } from '../client/transcript';
import { Value } from '../client/value';
import { Callout } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { TerminalDrops } from '../exchange/TerminalDrops';
import { focusOnceDrawn } from '../keyboard/reserve';
import { follows, stopsIn } from '../keyboard/stops';
import { Launching } from '../launch/LaunchSteps';
import type { Renderers } from '../markdown/context';
import { type ChatHandle, type ChatServices, useChat } from '../panels/context';
import { trans } from '../translation';
import { Bar } from './Bar';
import { Find } from './Find';
import { routeKeys } from './keys';
import { provideLinks } from './links';
import { Screen, type ScreenHost } from './screen';
import { Turns } from './Turns';

export class TerminalWidget extends ReactWidget {
  readonly screen: Screen;

  private readonly handle: ChatHandle;
  private readonly watched: { transcript: Transcript; lease: IDisposable };
  /** How often the search box was asked for; 0 while it is closed. */
  private readonly finding = new Value(0);

  constructor(
    services: ChatServices,
    private readonly renderers: Renderers,
    host: ScreenHost
  ) {
    super();
    const { id, client } = services;
    this.addClass('jp-Agents-terminal');
    this.watched = client.watch(id);
    this.screen = new Screen(id, host, trans.__('Terminal. Press F6 to leave it.'));
    this.handle = {
      ...services,
      send: text =>
        attempt(
          trans.__('Could not send the prompt'),
          client.api.post('/sessions/{session}/prompts', { session: id, body: { text } })
        ),
      focusPrompt: () => this.screen.focus()
    };
    routeKeys(this.screen.terminal, {
      find: () => this.finding.set(this.finding.get() + 1),
      leave: backward => this.leave(backward)
    });
    const session = () => client.sessions.get().get(id);
    const place = () => ({
      cwd: session()?.cwd ?? '',
      root: client.status.get()?.root,
      copy: session()?.works_in
    });
    provideLinks(this.screen.terminal, place, () => renderers.files.at(session()?.files_at));
  }

  override dispose(): void {
    if (!this.isDisposed) {
      this.watched.lease.dispose();
      super.dispose();
      this.screen.dispose();
    }
  }

  protected override onActivateRequest(): void {
    focusOnceDrawn(this, this.handle.focusPrompt);
  }

  protected override render(): React.JSX.Element {
    const { screen, finding, handle } = this;
    return (
      <Frame chat={handle} renderers={this.renderers}>
        <Layout screen={screen} finding={finding} transcript={this.watched.transcript} />
      </Frame>
    );
  }

  /** As Tab would: on to a request or the turns, or back to the bar. */
  private leave(backward: boolean): void {
    const { node } = this.screen;
    const stops = stopsIn(this.node);
    const next = backward ? null : stops.find(stop => follows(stop, node));
    (next ?? stops.findLast(stop => follows(node, stop)))?.focus();
  }
}

function Layout(props: { screen: Screen; finding: Value<number>; transcript: Transcript }) {
  const { screen, finding, transcript } = props;
  const { id, client } = useChat();
  const session = useSession(client, id);
  const asked = useValue(finding);
  const [turnsShown, setTurnsShown] = useState(true);
  const place = useCallback((node: HTMLElement | null) => node?.prepend(screen.node), [screen]);
  const paste = useCallback((text: string) => screen.terminal.paste(text), [screen]);

  // Coming to the terminal answers its bell. A notification stays until a key does.
  const rang = session?.attention === '';
  useEffect(() => {
    const seen = () => rang && screen.seen();
    screen.node.addEventListener('focusin', seen);
    return () => screen.node.removeEventListener('focusin', seen);
  }, [rang, screen]);

  return (
    <>
      <Bar
        screen={screen}
        turnsShown={turnsShown}
        onTurns={() => setTurnsShown(!turnsShown)}
        onFind={() => finding.set(asked + 1)}
      />
      {session && <Launching session={session} client={client} />}
      {session?.error && (
        <Callout level="error" text={session.error.split(' Its last words')[0] ?? ''} />
      )}
      <TerminalDrops node={screen.node} paste={paste} />
      <UnsentTexts />
      <div className="jp-Agents-terminalBody">
        <div className="jp-Agents-terminalMain" ref={place}>
          {asked > 0 && (
            <Find
              screen={screen}
              asked={asked}
              onClose={() => {
                finding.set(0);
                screen.terminal.clearSelection(); // With a selection, Ctrl+C would copy.
                screen.focus();
              }}
            />
          )}
          <PendingRequest />
        </div>
        {turnsShown && <Turns transcript={transcript} />}
      </div>
    </>
  );
}

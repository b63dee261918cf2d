/** What a chat and a terminal both have: their contexts, and the notices along the top. */
import React, { type ReactNode, useMemo } from 'react';

import { AccountLine } from '../accounts/AccountLine';
import { Connection } from '../common/Connection';
import { useSession, useValue } from '../common/hooks';
import { PolicyNotice } from '../course/PolicyNotice';
import { CopyBar } from '../environments/CopyBar';
import { type Renderers, SurroundingsContext } from '../markdown/context';
import { ChatContext, type ChatHandle } from '../panels/context';
import { AttemptsLine } from './AttemptsLine';

export function Frame(props: { chat: ChatHandle; renderers: Renderers; children: ReactNode }) {
  const { chat, renderers, children } = props;
  const { id, client } = chat;
  const { cwd = '', files_at, works_in: copy, attempt } = useSession(client, id) ?? {};
  // A kept attempt's copy is only there for the comparison.
  const kept = attempt?.kept && !files_at;
  const root = useValue(client.status)?.root;
  const surroundings = useMemo(
    () => ({ ...renderers, files: renderers.files.at(files_at), place: { cwd, root, copy } }),
    [renderers, cwd, root, files_at, copy]
  );
  return (
    <ChatContext.Provider value={chat}>
      {!chat.beside && (
        <>
          <Connection client={client} />
          <PolicyNotice client={client} />
          <AttemptsLine />
          {!kept && <CopyBar />}
        </>
      )}
      <AccountLine />
      <SurroundingsContext.Provider value={surroundings}>{children}</SurroundingsContext.Provider>
    </ChatContext.Provider>
  );
}

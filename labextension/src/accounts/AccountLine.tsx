/** In a session's panel: whose account pays, and what to do when the account is missing or changed. */
import React, { useEffect } from 'react';

import { useMayEdit } from '../client/role';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button } from '../common/controls';
import { useSession, useValue } from '../common/hooks';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { type Credential, credentials, isUsable, listed, refresh } from './credentials';

interface Line {
  text: string;
  urgent?: boolean;
  offer?: 'sign-in' | 'change' | 'restart' | 'mine' | 'stop';
}

function lineFor(
  { account, state, capabilities }: Session,
  mine: Credential,
  me: string | undefined,
  sitePays: boolean
): Line | null {
  const payer = account?.payer;
  if (payer && payer.username !== me) {
    if (account.shared) {
      const text = trans.__('%1’s account pays for everyone', payer.name);
      return { text, offer: mine.kind ? 'mine' : undefined };
    }
    if (!isUsable(mine)) {
      return {
        text: trans.__('%1’s account pays. To take part, use your own.', payer.name),
        offer: 'sign-in'
      };
    }
    return capabilities.terminal
      ? {
          text: trans.__('%1’s account pays. To type, restart on yours.', payer.name),
          offer: 'mine'
        }
      : { text: trans.__('%1’s account pays. Your prompts will run on yours.', payer.name) };
  }
  if (account?.changed) {
    return isUsable(mine)
      ? {
          text: trans.__('The account has changed. The agent still uses the earlier one.'),
          urgent: true,
          offer: 'restart'
        }
      : {
          text: trans.__('The account was removed. The agent has it until it stops.'),
          urgent: true,
          offer: 'stop'
        };
  }
  if (account?.refused) {
    return { text: trans.__('The key or sign-in was refused.'), urgent: true, offer: 'change' };
  }
  if (state === 'failed' && !isUsable(mine) && !sitePays) {
    return { text: trans.__('%1 needs an account.', mine.title), urgent: true, offer: 'sign-in' };
  }
  if (payer) {
    return {
      text: account.shared
        ? trans.__('Your account pays for everyone')
        : trans.__('Your account pays')
    };
  }
  return null;
}

export function AccountLine() {
  const { id, client, commands } = useChat();
  const session = useSession(client, id);
  const me = useValue(client.status)?.user.username;
  const mayEdit = useMayEdit();
  const sitePays = !!useValue(client.policy)?.provider;
  const account = session?.account;
  const mine = listed(useValue(credentials)).find(each => each.program === account?.program);
  const news = account && JSON.stringify([account, session.state === 'failed']);
  useEffect(() => {
    if (news) {
      refresh(client.api).catch(error => console.warn('jupyter-agents:', error));
    }
  }, [client, news]);
  if (!session || !mine) {
    return null;
  }
  const payer = account?.payer;
  const line: Line | null = mayEdit
    ? lineFor(session, mine, me, sitePays)
    : payer
      ? { text: trans.__('%1’s account pays', payer.name) }
      : null;
  if (!line) {
    return null;
  }

  const run = (command: string) => () => commands.execute(command, { id });
  const signIn = async () => {
    await commands.execute(CommandIDs.signIn, { program: mine.program });
    const now = listed(credentials.get()).find(each => each.program === mine.program);
    if (
      now?.added !== mine.added &&
      isUsable(now) &&
      (session.state === 'failed' || account?.refused)
    ) {
      await commands.execute(CommandIDs.restart, { id });
    }
  };
  const offers = {
    'sign-in': [trans.__('Sign In…'), signIn],
    change: [trans.__('Change Account…'), signIn],
    restart: [trans.__('Restart Agent'), run(CommandIDs.restart)],
    mine: [trans.__('Use My Account'), run(CommandIDs.restart)],
    stop: [trans.__('Stop Agent'), run(CommandIDs.stop)]
  } as const;
  const offer = line.offer && offers[line.offer];
  return (
    <div
      className="jp-Agents-accountLine"
      role="group"
      aria-label={trans.__('Account')}
      data-urgent={line.urgent}
    >
      <span aria-live="polite">{line.text}</span>
      {offer && <Button onClick={() => void offer[1]()}>{offer[0]}</Button>}
    </div>
  );
}

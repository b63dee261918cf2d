/** A program's own sign-in, which is cancelled if this component goes before the sign-in ends. */
import { Clipboard } from '@jupyterlab/apputils';
import { copyIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useEffect, useRef, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf, refusedWith } from '../client/errors';
import type { SignIn } from '../client/types';
import { Button, Callout, IconButton, Spinner } from '../common/controls';
import { trans } from '../translation';
import type { Credential, Program } from './credentials';
import { SecretForm } from './SecretForm';

const POLL_EVERY_MS = 500;
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];

function isOpen(signIn: SignIn): boolean {
  return signIn.state === 'starting' || signIn.state === 'waiting';
}

async function runSignIn(
  api: Api,
  program: Program,
  browser: boolean,
  signal: AbortSignal,
  show: (signIn: SignIn) => void
): Promise<void> {
  let signIn = await api.post('/credentials/{program}/sign-in', { program, body: { browser } });
  while (!signal.aborted) {
    show(signIn);
    if (!isOpen(signIn)) {
      return;
    }
    await new Promise(resolve => setTimeout(resolve, POLL_EVERY_MS));
    try {
      signIn = await api.get('/sign-ins/{id}', { id: signIn.id });
    } catch (error) {
      // Any other error may be the network's, so polling goes on.
      if (refusedWith(error, 404) || refusedWith(error, 403)) {
        throw error;
      }
    }
  }
  await api.delete('/sign-ins/{id}', { id: signIn.id });
}

export function SignInSteps(props: {
  api: Api;
  credential: Credential;
  /** Whether this is a Hub, where the server is not on the person's machine. */
  personal: boolean;
  onDone: () => void;
  /** The button that cancels. */
  children: ReactNode;
}) {
  const { api, credential, children } = props;
  const [signIn, setSignIn] = useState<SignIn | null>(null);
  const [error, setError] = useState<string | null>(null);
  const [tries, setTries] = useState(0);
  const [browser, setBrowser] = useState(false);
  const onDone = useRef(props.onDone);
  const terminal = useRef<HTMLPreElement>(null);
  useEffect(() => {
    const leaving = new AbortController();
    const show = (now: SignIn) => (now.state === 'completed' ? onDone.current() : setSignIn(now));
    runSignIn(api, credential.program as Program, browser, leaving.signal, show).catch(
      failure => leaving.signal.aborted || setError(messageOf(failure))
    );
    return () => leaving.abort();
  }, [api, credential.program, browser, tries]);
  useEffect(() => {
    terminal.current?.scrollTo(0, terminal.current.scrollHeight);
  }, [signIn?.terminal]);

  const ended = signIn && !isOpen(signIn) && (signIn.error ?? trans.__('It was cancelled.'));
  const failure = error ?? ended;
  const again = () => {
    setSignIn(null);
    setError(null);
    setTries(tries + 1);
  };
  const local = !props.personal && THIS_MACHINE.includes(location.hostname);
  const otherWay = credential.program === 'codex' && local && (
    <Button
      onClick={() => {
        setBrowser(!browser);
        again();
      }}
    >
      {browser ? trans.__('Use a Code') : trans.__('Sign In Without a Code')}
    </Button>
  );
  const link = signIn?.url && (
    <a href={signIn.url} target="_blank" rel="noopener noreferrer">
      {trans.__('Open the sign-in page at %1', new URL(signIn.url).host)}
    </a>
  );
  const screen = signIn?.terminal && (
    <pre
      ref={terminal}
      role="log"
      tabIndex={0}
      aria-label={trans.__('Terminal of %1', credential.title)}
    >
      {signIn.terminal}
    </pre>
  );

  if (failure) {
    return (
      <>
        {screen}
        <div role="alert">
          <Callout level="error" text={failure} />
        </div>
        <div className="jp-Agents-actions">
          <Button onClick={again}>{trans.__('Try Again')}</Button>
          {otherWay}
          {children}
        </div>
      </>
    );
  }
  if (signIn && screen) {
    const send = (text: string) =>
      api.post('/sign-ins/{id}/input', { id: signIn.id, body: { text } }).then(
        () => undefined,
        refusal => setError(messageOf(refusal))
      );
    return (
      <>
        <p>{trans.__('This is %1’s own sign-in. Only you see it.', credential.title)}</p>
        {screen}
        {link}
        <SecretForm
          label={trans.__('The code that the page gives you')}
          accept={trans.__('Enter')}
          onSubmit={send}
        >
          {children}
        </SecretForm>
      </>
    );
  }
  const code = signIn?.code;
  return (
    <>
      <div aria-live="polite">
        {code && (
          <ol>
            <li>
              {trans.__(
                'In ChatGPT, turn on device codes under Settings ▸ Security. In a workspace, its admin does that.'
              )}
            </li>
            <li>{link}</li>
            <li>
              {trans.__('Enter this code there. Only you see it.')}
              <span className="jp-Agents-actions">
                <code className="jp-Agents-signInCode">{code}</code>
                <IconButton
                  icon={copyIcon}
                  label={trans.__('Copy the code')}
                  onClick={() => Clipboard.copyToSystem(code)}
                />
              </span>
            </li>
          </ol>
        )}
        {link && !code && (
          <p>
            {link}.{' '}
            {trans.__('This works only if Jupyter runs on the same computer as your browser.')}
          </p>
        )}
      </div>
      <div className="jp-Agents-actions">
        <span className="jp-Agents-progress">
          <Spinner />
          {link
            ? trans.__('Waiting for you to sign in…')
            : trans.__('Starting %1…', credential.title)}
        </span>
        {otherWay}
        {children}
      </div>
    </>
  );
}

/** One program or model server in Agent Accounts: its credential, and the ways to change that. */
import { Time } from '@jupyterlab/coreutils';
import React, { useEffect, useRef, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import { useMayEdit } from '../client/role';
import { Button, Callout, StateMark } from '../common/controls';
import { trans } from '../translation';
import { addKey, type Credential, isUsable, refresh, remove, share } from './credentials';
import { SecretForm } from './SecretForm';
import { SignInSteps } from './SignInSteps';

type Doing = 'key' | 'sign-in' | 'remove' | null;

function statusLine(credential: Credential): string {
  const { kind, detail, added, lender, address } = credential;
  switch (kind) {
    case 'key':
      return trans.__('API key, added %1', Time.formatHuman(added ?? ''));
    case 'sign-in':
      return detail ? trans.__('Signed in as %1', detail) : trans.__('Signed in');
    case 'server':
      return trans.__('Uses %1', detail);
    case null:
      if (lender) {
        return trans.__('%1 shares an account with you', lender.name);
      }
      return address ? trans.__('A model server, with no key') : trans.__('Not signed in');
  }
}

export function Account(props: {
  api: Api;
  credential: Credential;
  personal: boolean;
  /** Whether this account takes the focus as the dialog opens. */
  first: boolean;
  onAdded: () => void;
}) {
  const { api, credential, personal, onAdded } = props;
  const { program, title, kind, added, address } = credential;
  const [doing, setDoing] = useState<Doing>(null);
  const [error, setError] = useState<string | null>(null);
  const mayEdit = useMayEdit();
  const section = useRef<HTMLElement>(null);
  const touched = useRef(props.first);
  // The button that had the focus has just gone.
  useEffect(() => {
    if (touched.current) {
      section.current?.querySelector<HTMLElement>('input[type=password], button')?.focus();
    }
  }, [doing]);

  const begin = (next: Doing) => {
    touched.current = true;
    setError(null);
    setDoing(next);
  };
  const change = async (work: Promise<void>, then?: () => void) => {
    try {
      await work;
      begin(null);
      then?.();
    } catch (failure) {
      setError(messageOf(failure));
    }
  };
  const cancel = <Button onClick={() => begin(null)}>{trans.__('Cancel')}</Button>;
  const plan =
    program === 'codex' ? trans.__('Sign In with ChatGPT') : trans.__('Sign In with Claude');

  return (
    <section ref={section} className="jp-Agents-account" aria-label={title}>
      <h3>{title}</h3>
      <p role="status">
        <StateMark state={isUsable(credential) ? 'idle' : 'stopped'} />
        {statusLine(credential)}
      </p>
      {doing === null && mayEdit && (
        <div className="jp-Agents-actions">
          {!address && (
            <Button primary={!isUsable(credential)} onClick={() => begin('sign-in')}>
              {kind === 'sign-in' ? trans.__('Sign In Again') : plan}
            </Button>
          )}
          <Button primary={!!address && !isUsable(credential)} onClick={() => begin('key')}>
            {kind === 'key' ? trans.__('Replace API Key') : trans.__('Use an API Key')}
          </Button>
          {added && <Button onClick={() => begin('remove')}>{trans.__('Remove')}</Button>}
        </div>
      )}
      {doing === 'key' && (
        <SecretForm
          label={trans.__('API key from %1', credential.key_from)}
          accept={trans.__('Save')}
          onSubmit={key => change(addKey(api, credential, key), onAdded)}
        >
          {cancel}
        </SecretForm>
      )}
      {doing === 'sign-in' && (
        <SignInSteps
          {...{ api, credential, personal }}
          onDone={() => void change(refresh(api), onAdded)}
        >
          {cancel}
        </SignInSteps>
      )}
      {doing === 'remove' && (
        <>
          <p>{trans.__('Remove it from this server? Running agents keep it until they stop.')}</p>
          <div className="jp-Agents-actions">
            {cancel}
            <Button onClick={() => void change(remove(api, credential))}>
              {trans.__('Remove')}
            </Button>
          </div>
        </>
      )}
      {program === 'claude' && (doing === 'sign-in' || (personal && !credential.shareable)) && (
        <p className="jp-Agents-sentence">
          {trans.__(
            'Under Anthropic’s terms a Claude subscription is for your own use only. To pay for other people, use an API key.'
          )}
        </p>
      )}
      {doing === null && personal && kind && credential.shareable && mayEdit && (
        <label className="jp-Agents-actions">
          <input
            type="checkbox"
            checked={credential.shared}
            onChange={({ target }) => void change(share(api, credential, target.checked))}
          />
          {trans.__('Let everyone on this server use it')}
        </label>
      )}
      {error && (
        <div role="alert">
          <Callout level="error" text={error} />
        </div>
      )}
    </section>
  );
}

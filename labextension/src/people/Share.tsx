/** The Share dialog: a session's link, and who may open this server. */
import { Clipboard, Dialog } from '@jupyterlab/apputils';
import { closeIcon, copyIcon } from '@jupyterlab/ui-components';
import React, { useRef, useState } from 'react';

import type { Api } from '../client/api';
import { messageOf } from '../client/errors';
import type { Body, Reply } from '../client/routes';
import { Button, Callout, IconButton } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { trans } from '../translation';

type Shares = Reply<'/shares'>;
type Share = Shares['shares'][number];
type Grant = Body<'/shares', 'put'>;

interface Props {
  api: Api;
  link: string;
  shares: Share[];
}

export async function showShare(title: string, props: Props): Promise<void> {
  const done = Dialog.okButton({ label: trans.__('Done') });
  const body = <Sharing {...props} />;
  await new LiveDialog(trans.__('Share “%1”', title), body, [done]).launch();
}

function Sharing({ api, link, ...first }: Props) {
  const [shares, setShares] = useState(first.shares);
  const [guest, setGuest] = useState<Grant>({ name: '', role: 'viewer' });
  const [error, setError] = useState<string | null>(null);
  const name = useRef<HTMLInputElement>(null);

  const change = async (asked: Promise<Shares>): Promise<boolean> => {
    try {
      setShares((await asked).shares);
      setError(null);
      return true;
    } catch (refusal) {
      setError(messageOf(refusal));
      return false;
    }
  };
  const grant = ({ name, role }: Grant) => change(api.put('/shares', { body: { name, role } }));
  const add = async () => {
    if (guest.name.trim() && (await grant(guest))) {
      setGuest(now => (now.name === guest.name ? { ...now, name: '' } : now));
    }
    name.current?.focus();
  };
  const withdraw = (share: Share) => {
    name.current?.focus();
    void change(api.delete('/shares', { kind: share.kind, name: share.name }));
  };

  const roles = (share: Share, label: string, choose: (to: Grant) => void) => (
    <select
      className="jp-Agents-input"
      aria-label={label}
      value={share.role}
      disabled={share.kind === 'group'}
      onChange={event => choose({ name: share.name, role: event.target.value as Grant['role'] })}
    >
      <option value="viewer">{trans.__('Viewer')}</option>
      <option value="editor">{trans.__('Editor')}</option>
      {share.role === 'admin' && <option value="admin">{trans.__('Admin')}</option>}
    </select>
  );

  return (
    <div className="jp-Agents-dialog jp-Agents-share">
      <p>{trans.__('The link is copied. It works for those who have access to this server.')}</p>
      <div className="jp-Agents-shareRow">
        <code className="jp-Agents-line" title={link}>
          {link}
        </code>
        <IconButton
          icon={copyIcon}
          label={trans.__('Copy the link again')}
          onClick={() => Clipboard.copyToSystem(link)}
        />
      </div>
      <h3>{trans.__('Give access')}</h3>
      <p className="jp-Agents-muted">
        {trans.__(
          'Access is to the whole server. A viewer can read its files and sessions. An editor can also prompt agents and run code as the server’s owner.'
        )}
      </p>
      <form
        className="jp-Agents-shareRow"
        onSubmit={event => {
          event.preventDefault();
          void add();
        }}
      >
        <input
          ref={name}
          autoFocus
          className="jp-Agents-input"
          aria-label={trans.__('Name on the Hub')}
          placeholder={trans.__('Name on the Hub')}
          autoComplete="off"
          value={guest.name}
          onChange={event => setGuest({ ...guest, name: event.target.value })}
        />
        {roles({ ...guest, kind: 'user' }, trans.__('Role'), setGuest)}
        <Button primary disabled={!guest.name.trim()} type="submit">
          {trans.__('Add')}
        </Button>
      </form>
      <div role="alert">{error && <Callout level="error" text={error} />}</div>
      <ul aria-label={trans.__('Shared with')}>
        {shares.map(share => (
          <li key={`${share.kind}:${share.name}`} className="jp-Agents-shareRow">
            <span className="jp-Agents-line">
              {share.kind === 'group' ? trans.__('%1 (group)', share.name) : share.name}
            </span>
            {roles(share, trans.__('Role of %1', share.name), to => void grant(to))}
            <IconButton
              icon={closeIcon}
              label={trans.__('Withdraw access from %1', share.name)}
              onClick={() => withdraw(share)}
            />
          </li>
        ))}
      </ul>
    </div>
  );
}

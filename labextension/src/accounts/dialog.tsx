/** The Agent Accounts dialog. */
import { Dialog } from '@jupyterlab/apputils';
import React from 'react';

import type { Api } from '../client/api';
import { Button } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { useValue } from '../common/hooks';
import { trans } from '../translation';
import { Account } from './Account';
import { credentials, listed, refresh } from './credentials';

/** `connect` opens the dialog for a model server, where the site allows one. */
export async function showAccounts(
  api: Api,
  program: string | null,
  connect: (() => Promise<unknown>) | null
): Promise<void> {
  await refresh(api);
  const added = () => program && dialog.resolve(0);
  let next: typeof connect = null;
  const leave = () => {
    next = connect;
    dialog.resolve(0);
  };
  const dialog: LiveDialog = new LiveDialog(
    trans.__('Agent Accounts'),
    <Accounts {...{ api, program }} onAdded={added} onConnect={connect && leave} />,
    [Dialog.cancelButton({ label: trans.__('Close') })]
  );
  await dialog.launch().then(() => next?.());
}

function Accounts(props: {
  api: Api;
  program: string | null;
  onAdded: () => void;
  onConnect: (() => void) | null;
}) {
  const { program } = props;
  const known = useValue(credentials);
  const personal = known?.personal ?? false;
  const shown = listed(known).filter(each =>
    program ? each.program === program : each.offered || each.added
  );
  return (
    <div className="jp-Agents-dialog jp-Agents-accounts">
      {shown.map((each, at) => (
        <Account
          key={each.program}
          {...props}
          credential={each}
          personal={personal}
          first={at === 0}
        />
      ))}
      {props.onConnect && !shown.some(each => program && each.address) && (
        <section className="jp-Agents-account" aria-label={trans.__('Your own model server')}>
          <h3>{trans.__('Your own model server')}</h3>
          <p>{trans.__('Ollama, LM Studio, vLLM, or a gateway with its address and key.')}</p>
          <div className="jp-Agents-actions">
            <Button onClick={props.onConnect}>{trans.__('Connect a Model Server…')}</Button>
          </div>
        </section>
      )}
      {shown.length === 0 ? (
        <p>{trans.__('The agents on this server need no account of yours.')}</p>
      ) : (
        <small>
          {personal
            ? trans.__(
                'Your prompts run on your account. It is stored on this server, where anyone who can run code could read it.'
              )
            : trans.__(
                'Keys and sign-ins are stored on the server, apart from your files and their history. Everyone who uses this server uses them.'
              )}
        </small>
      )}
    </div>
  );
}

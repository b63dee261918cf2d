/** The Agent Accounts dialog. */
import { Dialog } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import React from 'react';

import type { Api } from '../client/api';
import { LiveDialog } from '../common/dialog';
import { useValue } from '../common/hooks';
import { Account } from './Account';
import { credentials, refresh } from './api';

export async function showAccounts(
  api: Api,
  program: string | null,
  trans: TranslationBundle
): Promise<void> {
  await refresh(api);
  const added = () => program && dialog.resolve(0);
  const dialog: LiveDialog = new LiveDialog(
    trans.__('Agent Accounts'),
    <Accounts {...{ api, program, trans }} onAdded={added} />,
    [Dialog.cancelButton({ label: trans.__('Close') })]
  );
  await dialog.launch();
}

function Accounts(props: {
  api: Api;
  program: string | null;
  trans: TranslationBundle;
  onAdded: () => void;
}) {
  const { program, trans } = props;
  const { personal = false, credentials: all = [] } = useValue(credentials) ?? {};
  const shown = all.filter(each =>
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

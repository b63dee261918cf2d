/** The Agent Accounts dialog. */
import { Dialog } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import React from 'react';

import type { Api } from '../client/api';
import { useValue } from '../common/hooks';
import { Account } from './Account';
import { credentials, refresh } from './api';

class FormsDialog extends Dialog<void> {
  /** JupyterLab's would close on Enter or a click beside it, and allow no Paste from a menu. */
  override handleEvent(event: Event): void {
    const inBody = event.target instanceof Element && event.target.closest('.jp-Dialog-body');
    const enter = event instanceof KeyboardEvent && event.key === 'Enter';
    if (inBody && event.type === 'contextmenu') {
      event.stopPropagation();
    } else if (!(inBody && enter) && event.target !== this.node) {
      super.handleEvent(event);
    }
  }
}

export async function showAccounts(
  api: Api,
  program: string | null,
  trans: TranslationBundle
): Promise<void> {
  await refresh(api);
  const added = () => program && dialog.resolve(0);
  const dialog: FormsDialog = new FormsDialog({
    title: trans.__('Agent Accounts'),
    body: <Accounts {...{ api, program, trans }} onAdded={added} />,
    buttons: [Dialog.cancelButton({ label: trans.__('Close') })],
    focusNodeSelector: '.jp-Agents-account button',
    hasClose: true
  });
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
      {shown.map(each => (
        <Account key={each.program} {...props} credential={each} personal={personal} />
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

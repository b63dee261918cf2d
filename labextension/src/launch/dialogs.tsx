/** The dialogs on the way to a new session: which command, and what else to install. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import React from 'react';

import type { Definition } from '../client/types';
import { askForText } from '../common/askForText';
import { trans } from '../translation';

/** `run` gets the command line, which is empty for a shell. */
export function askForCommand<T>(run: (line: string) => Promise<T>): Promise<T | undefined> {
  return askForText({
    title: trans.__('Run a Command as an Agent'),
    label: trans.__('It runs in a shared terminal, and its changes to files can be undone.'),
    placeholder: trans.__('A command, or nothing for a shell'),
    accept: trans.__('Run'),
    optional: true,
    submit: run
  });
}

/** List the agents that are not installed. Resolves to whether the person wants another look. */
export async function showInstalls(definitions: readonly Definition[]): Promise<boolean> {
  // A program's chat and its terminal are installed together, and the chat is listed first.
  const programs = definitions.filter(
    ({ install }, at) => install && definitions.findIndex(each => each.install === install) === at
  );
  const { button } = await showDialog({
    title: trans.__('More Agents'),
    body: (
      <div className="jp-Agents-dialog">
        <p>{trans.__('Install one where Jupyter runs, and it appears in the Launcher.')}</p>
        <dl className="jp-Agents-installs">
          {programs.map(({ name, title, install }) => (
            <React.Fragment key={name}>
              <dt>{title}</dt>
              <dd>
                <code>{install}</code>
              </dd>
            </React.Fragment>
          ))}
        </dl>
      </div>
    ),
    buttons: [
      Dialog.cancelButton({ label: trans.__('Close') }),
      Dialog.okButton({ label: trans.__('Look Again') })
    ]
  });
  return button.accept;
}

/** Gives a session another conda or virtual environment. */
import { Dialog } from '@jupyterlab/apputils';
import React, { useState } from 'react';

import type { Api } from '../client/api';
import type { Session } from '../client/types';
import { LiveDialog } from '../common/dialog';
import { isIsolated } from '../common/environments';
import { confirmEnding } from '../panels/confirmEnding';
import { trans } from '../translation';

export async function changeEnvironment(api: Api, session: Session) {
  const { id, cwd } = session;
  const all = (await api.get('/environments', { cwd })).environments;
  const offered = all.filter(each => !each.isolated && each.launchable);
  const present = isIsolated(session) ? (session.python ?? 'project') : session.runs_in;
  let chosen = offered.find(each => each.name === present)?.name ?? 'project';

  function Body() {
    const [name, choose] = useState(chosen);
    return (
      <div className="jp-Agents-dialog">
        <p>{trans.__('The agent restarts with this Python, and keeps the conversation.')}</p>
        <section role="radiogroup" aria-label={trans.__('Environment')}>
          {offered.map(each => (
            <label key={each.name} className="jp-Agents-tick">
              <input
                type="radio"
                name="environment"
                checked={each.name === name}
                onChange={() => choose((chosen = each.name))}
              />
              <span>
                {each.name === 'project' ? trans.__('The server’s Python') : each.title}{' '}
                {each.name.startsWith('prefix:') && (
                  <span className="jp-Agents-muted">
                    {trans.__('of this folder. To choose it is to trust it.')}
                  </span>
                )}
              </span>
            </label>
          ))}
        </section>
      </div>
    );
  }

  const accept = trans.__('Restart');
  const { button } = await new LiveDialog(trans.__('Change Environment'), <Body />, [
    Dialog.cancelButton(),
    Dialog.okButton({ label: accept })
  ]).launch();
  const question = { title: trans.__('Restart “%1”?', session.title), accept };
  if (button.accept && (await confirmEnding(api, id, question))) {
    const body = { environment: chosen };
    await api.put('/sessions/{session}/environment', { session: id, body });
  }
}

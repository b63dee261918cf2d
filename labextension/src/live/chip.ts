/** The label on an agent's unreviewed edit: its name, Keep and Reject. */
import { Notification } from '@jupyterlab/apputils';

import type { Marker } from '../client/types';
import { CommandIDs } from '../common/commands';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';

export function createChip(marker: Marker, services: Services): HTMLElement {
  const { client, commands } = services;
  // The turn knows the file by the name that it had then, which may not be the document's.
  const { session, turn, agent, path } = marker;
  const choice = { turns: [turn], parts: { [path]: [marker.part] } };
  const chip = document.createElement('span');
  chip.className = 'jp-Agents-editChip';
  chip.setAttribute('role', 'group');
  const deleted = marker.start === marker.end;
  chip.ariaLabel = deleted ? trans.__('Deleted by %1', agent) : trans.__('Changed by %1', agent);

  const add = (label: string, title: string, failure: string, run: () => Promise<unknown>) => {
    const button = chip.appendChild(document.createElement('button'));
    // The style sheet shows the label, so that it is no part of the text that is copied or found.
    Object.assign(button, { type: 'button', ariaLabel: label, title });
    button.onmousedown = event => {
      event.preventDefault(); // The cursor stays where it is.
      event.stopPropagation();
    };
    button.onclick = () => void attempt(failure, run());
    return button;
  };
  const reject = async () => {
    const { conflicts, failed } = await client.api.post('/sessions/{session}/review/undo', {
      session,
      body: choice
    });
    for (const { reason } of [...conflicts, ...failed]) {
      Notification.warning(reason, {
        autoClose: 8000,
        actions: [{ label: trans.__('Review'), callback: () => void review() }]
      });
    }
  };
  const review = () => commands.execute(CommandIDs.review, { session, turn, path });

  const name = deleted ? chip.ariaLabel : agent;
  add(name, trans.__('Review this turn'), trans.__('Could not open the review'), review);
  add(trans.__('Keep'), trans.__('Mark as reviewed'), trans.__('Could not keep it'), () =>
    client.api.post('/sessions/{session}/review/keep', { session, body: choice })
  );
  const title = marker.running
    ? trans.__('It can be rejected once the turn has ended')
    : trans.__('Take this change back');
  add(trans.__('Reject'), title, trans.__('Could not reject it'), reject).disabled = marker.running;
  return chip;
}

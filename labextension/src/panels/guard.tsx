/** Says whether a session's guard is in force, and restarts its agent with or without it. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import React from 'react';

import type { Api } from '../client/api';
import { mayEdit } from '../client/role';
import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, IconButton, Sentence } from '../common/controls';
import { useSession } from '../common/hooks';
import { guardedIcon, unguardedIcon } from '../common/icons';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';
import { confirmEnding } from './confirmEnding';
import { useChat } from './context';

function guardLabel({ guard }: Session): string {
  return guard.active ? trans.__('The guard is on') : trans.__('The guard is off');
}

function withoutIt(): string {
  return trans.__(
    'Without the guard, history infers whose a change is from when the agent was at work. Undo covers the project’s recorded files, but not environments, what lies outside the project, or files that are listed as not protected.'
  );
}

/** The shield in a session's header. */
export function GuardMark(props: Pick<Services, 'commands'> & { session: Session }) {
  const { session, commands } = props;
  const { id, guard } = session;
  return (
    <IconButton
      icon={guard.active ? guardedIcon : unguardedIcon}
      label={guardLabel(session)}
      data-guarded={guard.active}
      aria-haspopup="dialog"
      onClick={() => commands.execute(CommandIDs.guard, { id })}
    />
  );
}

/** The notice of a program that cannot run under the guard, with the way to run it. */
export function UnguardOffer({ level, text }: Parameters<typeof Callout>[0]) {
  const { id, client } = useChat();
  const guard = useSession(client, id)?.guard;
  const press = () =>
    attempt(trans.__('Could not restart the agent'), restart(client.api, id, false, withoutIt()));
  return (
    <Callout level={level} text={text}>
      {guard?.chosen && guard.changeable && (
        <Button needs="editor" onClick={press}>
          {trans.__('Restart Without the Guard')}
        </Button>
      )}
    </Callout>
  );
}

export async function showGuard(api: Api, session: Session) {
  const { active, reason, chosen, changeable, blocked } = session.guard;
  const label = chosen ? trans.__('Restart Without the Guard') : trans.__('Restart With the Guard');
  const offered = changeable && mayEdit() && (active || !chosen);
  const { button } = await showDialog({
    title: guardLabel(session),
    body: (
      <div className="jp-Agents-dialog">
        {active && (
          <p>
            {trans.__(
              'The guard sees each change that this agent makes to a file, before it happens. So Undo takes exactly the agent’s changes, at any size, in environments and outside the project too.'
            )}
          </p>
        )}
        {reason && (
          <p>
            <Sentence text={reason} />
          </p>
        )}
        {active && blocked && (
          <Callout level="info" text={trans.__('`%1` cannot run under the guard.', blocked)} />
        )}
        {(offered || !active) && <p>{withoutIt()}</p>}
      </div>
    ),
    buttons: [
      Dialog.cancelButton({ label: trans.__('Close') }),
      ...(offered ? [(chosen ? Dialog.warnButton : Dialog.okButton)({ label })] : [])
    ],
    defaultButton: 0
  });
  if (button.accept) {
    await restart(api, session.id, !chosen);
  }
}

async function restart(api: Api, id: string, enabled: boolean, warning?: string) {
  const title = enabled
    ? trans.__('Restart with the guard?')
    : trans.__('Restart without the guard?');
  if (await confirmEnding(api, id, { title, accept: trans.__('Restart'), warning })) {
    await api.put('/sessions/{session}/guard', { session: id, body: { enabled } });
  }
}

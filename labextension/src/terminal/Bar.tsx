/** The line above a terminal: who has control, what it waits for, and its buttons. */
import { downloadIcon, listIcon, searchIcon } from '@jupyterlab/ui-components';
import React from 'react';

import { useMayEdit } from '../client/role';
import { hasRuntime } from '../client/sessions';
import { Avatar, Button, IconButton, Spinner } from '../common/controls';
import { download } from '../common/download';
import { useSession, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import type { Screen } from './screen';

interface Props {
  screen: Screen;
  turnsShown: boolean;
  onTurns: () => void;
  onFind: () => void;
}

export function Bar({ screen, turnsShown, onTurns, onFind }: Props) {
  const { id, client } = useChat();
  const session = useSession(client, id);
  const state = useValue(screen.state);
  const refusal = useValue(screen.refusal);
  const me = useValue(client.status)?.user.username;
  const mayEdit = useMayEdit();
  if (!session) {
    return null;
  }
  const act = (action: 'interrupt' | 'restart', failure: string) => {
    void attempt(failure, client.api.act(id, action));
    screen.focus();
  };
  const save = async () => {
    const text = await client.api.read('/sessions/{session}/text', { session: id });
    download(await text.blob(), `${session.title}.txt`);
  };

  const running = hasRuntime(session);
  const other = running && state && !state.mine ? state.control : null;
  let words = state?.mine ? trans.__('You have control') : trans.__('Type to take control');
  if (!running) {
    words = trans.__('Not running');
  } else if (!state) {
    words = trans.__('Connecting…');
  } else if (other) {
    words =
      other.username === me
        ? trans.__('You have control elsewhere')
        : trans.__('%1 has control', other.name);
  } else if (!mayEdit) {
    words = trans.__('Nobody has control');
  }

  return (
    <div className="jp-Agents-terminalBar" role="toolbar" aria-label={trans.__('Terminal')}>
      {other && <Avatar person={other} />}
      <span role="status" data-refused={refusal !== null} title={refusal ?? words}>
        {refusal ?? words}
      </span>
      {other && (
        <Button needs="editor" onClick={() => screen.takeControl()}>
          {trans.__('Take Control')}
        </Button>
      )}
      {!running && (
        <Button
          needs="editor"
          onClick={() => act('restart', trans.__('Could not restart the agent'))}
        >
          {trans.__('Start Again')}
        </Button>
      )}
      <span className="jp-Agents-terminalTools">
        <small className="jp-Agents-wayOut">{trans.__('F6 to leave')}</small>
        <IconButton icon={searchIcon} label={trans.__('Find in the terminal')} onClick={onFind} />
        <IconButton
          icon={downloadIcon}
          label={trans.__('Export as text')}
          onClick={() => void attempt(trans.__('Could not export the terminal'), save())}
        />
        <IconButton
          icon={listIcon}
          label={trans.__('Show the turns')}
          aria-pressed={turnsShown}
          onClick={onTurns}
        />
      </span>
      {state?.held && (
        <span className="jp-Agents-terminalHeld" role="alert">
          <Spinner />
          {trans.__('Saving a checkpoint…')}
          <Button needs="editor" onClick={() => act('interrupt', trans.__('Could not cancel'))}>
            {trans.__('Cancel')}
          </Button>
        </span>
      )}
    </div>
  );
}

/** The checkpoints that people have named, then those from the starts of recent turns. */
import React, { useCallback } from 'react';

import { CommandIDs } from '../common/commands';
import { Button } from '../common/controls';
import { useValue } from '../common/hooks';
import { whenLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useLoaded, useRevision } from '../views/loading';
import { AuthorMark } from './AuthorMark';
import { CheckpointActions, Entry } from './Entry';

const RECENT_TURNS = 20;

export function Checkpoints() {
  const { client, commands } = useView();
  const sessions = useValue(client.sessions);
  const loaded = useLoaded(
    useCallback(() => client.api.get('/history/checkpoints', { limit: RECENT_TURNS }), [client]),
    useRevision()
  );
  const list = (kind: string) =>
    loaded.value?.checkpoints
      .filter(checkpoint => checkpoint.kind === kind)
      .map(({ id, time, label, author, cwd }) => (
        <Entry
          key={id}
          mark={<AuthorMark author={author} />}
          title={sessions.get(author.session ?? '')?.title ?? (label || trans.__('Unnamed'))}
          details={[whenLabel(time), author.name]}
        >
          <CheckpointActions
            label={trans.__('Restore…')}
            checkpoint={id}
            time={time}
            folder={cwd}
          />
        </Entry>
      ));
  const [named, turns] = [list('named'), list('turn')];
  return (
    <>
      <Pending of={loaded} />
      {named?.length === 0 && (
        <div className="jp-Agents-empty">
          <h3>{trans.__('No named checkpoints')}</h3>
          <p>{trans.__('Name the project as it is now, and you can come back to it.')}</p>
          <Button
            needs="editor"
            primary
            onClick={() => void commands.execute(CommandIDs.checkpoint)}
          >
            {trans.__('New Checkpoint…')}
          </Button>
        </div>
      )}
      <ul>{named}</ul>
      {!!turns?.length && <h3 className="jp-Agents-heading">{trans.__('Before recent turns')}</h3>}
      <ul>{turns}</ul>
    </>
  );
}

/** The top of an attempt's column: who it is, how it is doing, what it took, and Keep This One. */
import { checkIcon, undoIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { AttemptResult, Comparison, Usage } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Icon, IconButton, StateMark } from '../common/controls';
import { useSession } from '../common/hooks';
import { agentIcon, reviewIcon } from '../common/icons';
import { costLabel, durationLabel, tokensLabel } from '../common/measures';
import { stateLabel } from '../common/words';
import { trans } from '../translation';
import { takeBack } from '../undo/actions';
import { useView } from '../views/context';
import type { Run } from '../views/loading';
import { keep } from './actions';

function spent(usage: Usage | null): string[] {
  const tokens =
    usage && trans.__('%1 tokens', tokensLabel(usage.input_tokens + usage.output_tokens));
  return [tokens, usage?.cost && costLabel(usage.cost)].flatMap(each => each || []);
}

export function Heading(props: { all: Comparison; result: AttemptResult; run: Run }) {
  const { all, result, run } = props;
  const view = useView();
  const { client, commands } = view;
  const { session: id, number, agent_title, model, standing, total } = result;
  const session = useSession(client, id);
  const state = session?.state ?? result.state;
  const busy = !!session && (session.running !== null || session.queue.some(({ held }) => !held));
  const open = () => commands.execute(CommandIDs.open, { id });
  const { restore } = all;
  const facts = [
    durationLabel(Math.round(result.seconds * 10) / 10),
    ...spent(result.usage),
    trans._n('%1 change', '%1 changes', total)
  ];
  return (
    <header className="jp-Agents-rival" data-standing={standing}>
      <div>
        <span className="jp-Agents-number">{number}</span>
        <h3 className="jp-Agents-line" title={[agent_title, model].filter(Boolean).join(' · ')}>
          {agent_title} <small>{session?.scripted ? trans.__('scripted model') : model}</small>
        </h3>
        <IconButton
          icon={reviewIcon}
          label={trans.__('Review its turns')}
          disabled={!!result.unavailable}
          onClick={() => commands.execute(CommandIDs.review, { session: id })}
        />
        <IconButton icon={agentIcon} label={trans.__('Open its session')} onClick={open} />
      </div>
      <small>{facts.join(' · ')}</small>
      <div>
        <span className="jp-Agents-fill" role="status">
          {standing === 'kept' ? <Icon icon={checkIcon} /> : <StateMark state={state} />}
          {standing === 'kept'
            ? trans.__('Kept')
            : standing === 'put_away'
              ? trans.__('Put away')
              : stateLabel(state)}
        </span>
        {standing === 'kept' && restore && (
          <Button
            needs="editor"
            onClick={() =>
              run(trans.__('Could not undo'), () =>
                takeBack(view, restore, {
                  title: trans.__('Take attempt %1 back out of the project?', number)
                })
              )
            }
          >
            <Icon icon={undoIcon} />
            {trans.__('Undo')}
          </Button>
        )}
        {standing === 'kept' ? (
          <Button primary onClick={open}>
            {trans.__('Go On')}
          </Button>
        ) : (
          !restore && (
            <Button
              needs="editor"
              primary={!all.kept}
              disabled={busy || !!result.unavailable}
              onClick={() =>
                run(trans.__('Could not keep the attempt'), () => keep(view, all.id, result))
              }
            >
              {trans.__('Keep This One')}
            </Button>
          )
        )}
      </div>
    </header>
  );
}

/** The part of a turn's card that lists what the turn did to kernels' variables. */
import React from 'react';

import type { VariableChange } from '../client/types';
import { keyOf, type TurnVariables } from '../client/variables';
import { Callout, Sentence } from '../common/controls';
import { Paged } from '../common/PathList';
import { trans } from '../translation';
import { byNotebook, transition } from '../undo/variables';
import { Apart } from './Apart';

export function Variables({ variables }: { variables: TurnVariables }) {
  const { event, undone } = variables;
  return (
    <>
      {byNotebook(event?.variables ?? []).map(([notebook, changes]) => (
        <Apart key={notebook} heading={trans.__('Variables in the kernel of %1', notebook)}>
          <Paged className="jp-Agents-variables" entries={changes}>
            {change => (
              <Line key={change.name} undone={undone.has(keyOf(change))} change={change} />
            )}
          </Paged>
        </Apart>
      ))}
      {event?.unkept_kernels.map(({ notebook, reason }) => (
        <Callout
          key={notebook}
          level="info"
          text={trans.__('Undo does not reach the variables of `%1`. %2', notebook, reason)}
        />
      ))}
    </>
  );
}

function Line({ change, undone }: { change: VariableChange; undone: boolean }) {
  const { name, kind, before, after, lost } = change;
  const label = {
    added: trans.__('Added'),
    replaced: trans.__('Replaced'),
    modified: trans.__('Modified in place'),
    deleted: trans.__('Deleted')
  }[kind];
  const about = before && after ? transition(before, after) : (before ?? after ?? '');
  return (
    <li data-undone={undone}>
      <span className="jp-Agents-changeLine">
        <span
          className="jp-Agents-kind"
          data-kind={kind}
          role="img"
          aria-label={label}
          title={label}
        >
          {label[0]}
        </span>
        <code className="jp-Agents-fileName">{name}</code>
        <small className="jp-Agents-line" title={about}>
          {about}
        </small>
        {undone && <span className="jp-Agents-badge">{trans.__('undone')}</span>}
      </span>
      {lost && !undone && (
        <p className="jp-Agents-changeNote">
          <Sentence text={trans.__('It cannot come back. %1', lost)} />
        </p>
      )}
    </li>
  );
}

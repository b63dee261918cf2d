/** The variables in an undo's or a redo's preview, each with a tick, and those it leaves alone. */
import React from 'react';

import type { Outcome, PathReason, VariableOutcome } from '../client/types';
import { keyOf } from '../client/variables';
import { Sentence } from '../common/controls';
import { Paged } from '../common/PathList';
import { trans } from '../translation';

/** Only an undo or a redo has variables. */
export function variablesOf(outcome: Outcome, ...statuses: VariableOutcome['status'][]) {
  const { variables = [] } = outcome as { variables?: VariableOutcome[] };
  return variables.filter(each => statuses.length === 0 || statuses.includes(each.status));
}

export function offeredVariables(outcome: Outcome): VariableOutcome[] {
  return variablesOf(outcome, 'applied', 'held');
}

/** What to ask the server for, given the keys of the unticked variables. */
export function variablesRequest(preview: Outcome, unticked: ReadonlySet<string>) {
  const chosen = variablesOf(preview).filter(each => !unticked.has(keyOf(each)));
  return (
    unticked.size > 0 && { variables: chosen.map(({ notebook, name }) => ({ notebook, name })) }
  );
}

export function asReasons(variables: VariableOutcome[]): PathReason[] {
  return variables.map(({ name, reason }) => ({ path: name, reason: reason ?? '' }));
}

export function variablesLabel(count: number): string {
  return trans._n('%1 variable', '%1 variables', count);
}

/** Such as "3,000 → 2,843 rows": where one number is all that differs, the rest is said once. */
export function transition(before: string, after: string): string {
  const [old, now] = [before.split(' '), after.split(' ')];
  const differing = old.flatMap((word, at) => (word === now[at] ? [] : [at]));
  const [at] = differing;
  if (old.length !== now.length || differing.length > 1) {
    return `${before} → ${after}`;
  }
  if (at === undefined || !/^\d/.test(old[at]!) || !/^\d/.test(now[at]!)) {
    return at === undefined ? after : `${before} → ${after}`;
  }
  return [...old.slice(0, at + 1), '→', ...now.slice(at)].join(' ');
}

export function byNotebook<T extends { notebook: string }>(entries: readonly T[]): [string, T[]][] {
  const notebooks = new Set(entries.map(entry => entry.notebook));
  return [...notebooks].map(path => [path, entries.filter(entry => entry.notebook === path)]);
}

export function VariableTicks(props: {
  outcome: Outcome;
  unticked: ReadonlySet<string>;
  onChange: (unticked: ReadonlySet<string>) => void;
}) {
  const { outcome, unticked, onChange } = props;
  const tick = (some: VariableOutcome[], label: React.ReactNode) => {
    const count = some.filter(each => !unticked.has(keyOf(each))).length;
    const set = (on: boolean) => {
      const next = new Set(unticked);
      some.map(keyOf).forEach(key => (on ? next.delete(key) : next.add(key)));
      onChange(next);
    };
    return (
      <label className="jp-Agents-tick">
        <input
          type="checkbox"
          checked={count === some.length}
          ref={box => void (box && (box.indeterminate = count > 0 && count < some.length))}
          onChange={event => set(event.target.checked)}
        />
        <span>{label}</span>
      </label>
    );
  };
  return byNotebook(offeredVariables(outcome)).map(([notebook, variables]) => {
    const heading = trans.__('Variables in the kernel of %1', notebook);
    const several = variables.length > 1;
    const [held] = variables.filter(each => each.status === 'held');
    return (
      <section key={notebook} aria-label={heading}>
        <h4>{heading}</h4>
        {held && <Sentence text={held.reason ?? ''} />}
        <div className="jp-Agents-causes">
          <div data-several={several}>
            {several && tick(variables, trans.__('All'))}
            <Paged className="jp-Agents-tree" entries={variables}>
              {each => (
                <li key={each.name}>
                  {tick(
                    [each],
                    <>
                      <code>{each.name}</code>{' '}
                      <span className="jp-Agents-muted">{effect(each)}</span>
                    </>
                  )}
                  {each.status === 'applied' && each.reason && (
                    <p data-for-good>
                      <Sentence text={each.reason} />
                    </p>
                  )}
                </li>
              )}
            </Paged>
          </div>
        </div>
      </section>
    );
  });
}

function effect({ before, after }: VariableOutcome): string {
  if (after === null) {
    return trans.__('is removed');
  }
  return before === null
    ? trans.__('comes back: %1', after)
    : trans.__('goes back: %1', transition(before, after));
}

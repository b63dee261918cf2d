/** What an undo or a restore would do, with a tick for each path. */
import React, { type ReactNode, useMemo } from 'react';

import { isBulk } from '../client/changes';
import type { Outcome, PackageChange, PathReason } from '../client/types';
import { keyOf } from '../client/variables';
import { Callout, Sentence } from '../common/controls';
import { Packages, reversed } from '../common/Packages';
import { Paged, PathList } from '../common/PathList';
import { firstNames } from '../common/words';
import { trans } from '../translation';
import { itemsOf, type Section } from './sections';
import { isTicked, type Item } from './ticks';
import { Tick, type Ticking, TickTree } from './TickTree';
import {
  asReasons,
  offeredVariables,
  variablesLabel,
  variablesOf,
  VariableTicks
} from './variables';
import { countLabel, isForGood } from './words';

/** A sentence names at most this many paths. */
const NAMED = 5;

/** @param children What deals with the conflicts. */
export function Preview(
  props: Ticking & {
    outcome: Outcome;
    sections: Section[];
    packages?: readonly PackageChange[];
    variables: { unticked: ReadonlySet<string>; onChange: (unticked: ReadonlySet<string>) => void };
    children?: ReactNode;
  }
) {
  const { outcome, sections, packages = [], variables, children, ...ticking } = props;
  const { ticks } = ticking;
  const all = useMemo(() => itemsOf(sections), [sections]);
  const doubtful = sections.some(section => section.kind === 'doubtful');
  // One file can have a change that is certain and another that is doubtful.
  const going = all.filter(item => isTicked(ticks, item) && !item.obstacle);
  const changing = [...new Map(going.map(item => [item.path, item])).values()];
  const forGood = changing.filter(item => isForGood(item.action));
  const kept = changing.filter(item => item.action?.kept);
  const headings = {
    known: trans.__('Known to be the agent’s'),
    inferred: trans.__('Inferred to be the agent’s'),
    plain: ['known', 'inferred'].includes(sections[0]?.kind ?? '') && trans.__('Along with those'),
    outside: trans.__('Outside the project'),
    held: trans.__('Held back for now'),
    doubtful: trans.__('Doubtful, and left alone unless ticked')
  };
  const offered = offeredVariables(outcome);
  const values = offered.filter(
    each => each.status === 'applied' && !variables.unticked.has(keyOf(each))
  ).length;
  const actions = changing.map(item => item.action);
  const count = countLabel(actions, values > 0 && variablesLabel(values));
  const moot = all.length + offered.length > 0 ? [] : variablesOf(outcome, 'already');
  return (
    <>
      <h3 role="status">
        {actions.length + values > 0
          ? trans.__('%1 will change', count)
          : trans.__('No file will change.')}
      </h3>
      {outcome.warnings?.map(text => (
        <Callout key={text} level="warning" text={text} />
      ))}
      {sections.map(({ kind, groups }) => (
        <section key={kind} aria-label={headings[kind] || trans.__('Files')}>
          {headings[kind] && <h4>{headings[kind]}</h4>}
          <Paged plain className="jp-Agents-causes" entries={groups}>
            {([cause, items]) => <Group key={cause} {...{ cause, items }} {...ticking} />}
          </Paged>
        </section>
      ))}
      {packages.length > 0 && changing.some(({ action }) => action && isBulk(action)) && (
        <section aria-label={trans.__('Packages')}>
          <h4>{trans.__('Packages, which go back with their environment')}</h4>
          <Packages packages={reversed(packages)} />
        </section>
      )}
      <VariableTicks outcome={outcome} {...variables} />
      <Reasons
        heading={trans.__('Variables left as they are')}
        entries={asReasons([...variablesOf(outcome, 'conflict', 'lost'), ...moot])}
      />
      <Reasons heading={trans.__('Left alone because of a conflict')} entries={outcome.conflicts}>
        {children}
      </Reasons>
      <Reasons
        heading={trans.__('Skipped')}
        entries={outcome.skipped.filter(
          entry => !(entry.ambiguous && doubtful) && !(entry.already && all.length > 0)
        )}
      />
      {kept.length + forGood.length > 0 && (
        <footer>
          {kept.length > 0 && (
            <Callout
              level="warning"
              text={trans.__(
                'Undo also takes back what was marked Kept in %1. Reject the Rest leaves that.',
                named(kept)
              )}
            />
          )}
          {forGood.length > 0 && (
            <div role="alert">
              <Callout
                level="error"
                text={trans.__(
                  'This cannot be taken back for %1: what is there now is lost for good.',
                  named(forGood)
                )}
              />
            </div>
          )}
        </footer>
      )}
    </>
  );
}

function Group({ cause, items, ...ticking }: Ticking & { cause: string; items: Item[] }) {
  const label = cause ? <Sentence text={cause} /> : trans.__('All');
  const several = items.length > 1;
  return (
    <div role="group" aria-label={cause || undefined} data-several={several}>
      {several ? (
        <Tick items={items} {...ticking}>
          {label}
        </Tick>
      ) : (
        cause && <p>{label}</p>
      )}
      <TickTree items={items} {...ticking} />
    </div>
  );
}

export function Reasons(props: {
  heading: string;
  entries: readonly PathReason[];
  children?: ReactNode;
}) {
  const { heading, entries, children } = props;
  return (
    entries.length > 0 && (
      <section aria-label={heading}>
        <h4>{heading}</h4>
        <PathList entries={entries} />
        {children}
      </section>
    )
  );
}

function named(items: Item[]): string {
  const names = items.map(item => `\`${item.path}\``);
  return firstNames(names, NAMED);
}

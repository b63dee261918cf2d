/** The dialogs around anything that puts files back: a preview first, and any surprise after. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';
import React, { useState } from 'react';

import type { Outcome, PathReason } from '../client/types';
import { Callout } from '../common/controls';
import { PathList } from './PathList';

/** Does the thing, or with `preview` only says what it would do. */
export type Operation = (preview: boolean) => Promise<Outcome>;

export interface Proposal {
  title: string;
  /** The label of the button that does it. */
  accept: string;
  operation: Operation;
  /** A version that does more, which the person can choose with one tick. */
  wider?: { label: string; operation: Operation };
}

/** Preview an operation and, if the person agrees, do it. Resolves to null if they do not. */
export async function previewAndApply(
  { title, accept, operation, wider }: Proposal,
  trans: TranslationBundle
): Promise<Outcome | null> {
  const [plain, wide] = await Promise.all([operation(true), wider?.operation(true)]);
  let widened = false;

  function Preview() {
    const [ticked, setTicked] = useState(false);
    return (
      <div className="jp-Agents-dialog">
        <OutcomeView outcome={(ticked && wide) || plain} trans={trans} preview />
        {wider && (
          <label>
            <input
              type="checkbox"
              checked={ticked}
              onChange={event => setTicked((widened = event.target.checked))}
            />
            {wider.label}
          </label>
        )}
      </div>
    );
  }

  const possible = (wide ?? plain).applied.length > 0;
  const { button } = await showDialog({
    title,
    body: <Preview />,
    buttons: possible
      ? [Dialog.cancelButton(), Dialog.okButton({ label: accept })]
      : [Dialog.cancelButton({ label: trans.__('Close') })]
  });
  if (!button.accept) {
    return null;
  }

  const outcome = await (widened && wider ? wider.operation : operation)(false);
  const foreseen = new Set(troubles((widened && wide) || plain));
  if (troubles(outcome).some(path => !foreseen.has(path))) {
    void showDialog({
      title: trans.__('Some files were not changed'),
      body: (
        <div className="jp-Agents-dialog">
          <OutcomeView outcome={outcome} trans={trans} />
        </div>
      ),
      buttons: [Dialog.okButton()]
    });
  }
  return outcome;
}

function troubles({ conflicts, failed }: Outcome): string[] {
  return [...conflicts, ...failed].map(entry => entry.path);
}

function OutcomeView(props: { outcome: Outcome; trans: TranslationBundle; preview?: boolean }) {
  const { outcome, trans, preview } = props;
  const count = outcome.applied.length;
  const sections: [string, readonly (string | PathReason)[]][] = [
    [
      preview
        ? trans._n('%1 file will change', '%1 files will change', count)
        : trans._n('%1 file was changed', '%1 files were changed', count),
      outcome.applied
    ],
    [trans.__('Left alone because of a conflict'), outcome.conflicts],
    [trans.__('Cannot be put back'), outcome.failed],
    [trans.__('Skipped'), outcome.skipped]
  ];
  return (
    <>
      {outcome.warnings?.map(text => (
        <Callout key={text} level="warning" text={text} />
      ))}
      {preview && count === 0 && <p>{trans.__('No file will change.')}</p>}
      {sections.map(
        ([heading, entries]) =>
          entries.length > 0 && (
            <section key={heading} aria-label={heading}>
              <h3>{heading}</h3>
              <PathList entries={entries} trans={trans} />
            </section>
          )
      )}
    </>
  );
}

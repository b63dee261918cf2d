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
  note?: string;
  /** Given the preview: a version that does more, which the person can choose with one tick. */
  wider?: (preview: Outcome) => { label: string; operation: Operation } | undefined;
  /** Whether it is worth doing even when no file would change. */
  always?: boolean;
}

/** Preview an operation and, if the person agrees, do it. Resolves to null if they do not. */
export async function previewAndApply(
  { title, accept, note, operation, always, ...proposal }: Proposal,
  trans: TranslationBundle
): Promise<Outcome | null> {
  const plain = await operation(true);
  const wider = proposal.wider?.(plain);
  const wide = await wider?.operation(true);
  let widened = false;
  // Going ahead with a conflict is what puts it up for resolving.
  const worthwhile = (each: Outcome) => always || each.applied.length + each.conflicts.length > 0;

  function Preview() {
    const [ticked, setTicked] = useState(false);
    return (
      <div className="jp-Agents-dialog">
        {note && <p>{note}</p>}
        <OutcomeView outcome={(ticked && wide) || plain} trans={trans} preview />
        {wider && (
          <label>
            <input
              type="checkbox"
              checked={ticked}
              // JupyterLab disables the accepting button while a field is invalid.
              required={!worthwhile(plain)}
              onChange={event => setTicked((widened = event.target.checked))}
            />
            {wider.label}
          </label>
        )}
      </div>
    );
  }

  const dialog = new Dialog({
    title,
    body: <Preview />,
    focusNodeSelector: ':invalid',
    buttons: worthwhile(wide ?? plain)
      ? [Dialog.cancelButton(), Dialog.okButton({ label: accept })]
      : [Dialog.cancelButton({ label: trans.__('Close') })]
  });
  // It looks for invalid fields only at an input.
  void dialog.ready.then(() => {
    if (!dialog.isDisposed) {
      dialog.handleEvent(new Event('input'));
    }
  });
  const { button } = await dialog.launch();
  if (!button.accept) {
    return null;
  }

  const outcome = await (widened && wider ? wider.operation : operation)(false);
  const foreseen = new Set(troubles((widened && wide) || plain));
  if (troubles(outcome).some(path => !foreseen.has(path))) {
    reportTroubles(outcome, trans);
  }
  return outcome;
}

/** Name the files that were left out, if any were. */
export function reportTroubles(outcome: Outcome, trans: TranslationBundle): void {
  if (troubles(outcome).length + outcome.skipped.length > 0) {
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
}

function troubles({ conflicts, failed }: Outcome): string[] {
  return [...conflicts, ...failed].map(entry => entry.path);
}

function OutcomeView(props: { outcome: Outcome; trans: TranslationBundle; preview?: boolean }) {
  const { outcome, trans, preview } = props;
  const count = outcome.applied.length;
  const verbs = {
    create: trans.__('comes back'),
    delete: trans.__('is removed'),
    replace: trans.__('goes back'),
    merge: trans.__('goes back, keeping later edits'),
    mode: trans.__('gets its mode back')
  };
  const actions = outcome.actions?.map(({ path, action }) => ({ path, reason: verbs[action] }));
  const sections: [string, readonly (string | PathReason)[]][] = [
    [
      preview
        ? trans._n('%1 file will change', '%1 files will change', count)
        : trans._n('%1 file was changed', '%1 files were changed', count),
      actions ?? outcome.applied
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

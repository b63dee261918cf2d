/** The dialogs around anything that puts files back: a preview first, and any surprise after. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import React, { useEffect, useState } from 'react';

import type { Outcome, PackageChange, Variable } from '../client/types';
import { keyOf } from '../client/variables';
import { Button, Callout } from '../common/controls';
import { LiveDialog } from '../common/dialog';
import { attempt } from '../common/report';
import { trans } from '../translation';
import { Preview, Reasons } from './Preview';
import { itemsOf, sectionsOf } from './sections';
import { isTicked, requestOf, UNTOUCHED, withTicks } from './ticks';
import { asReasons, offeredVariables, variablesOf, variablesRequest } from './variables';
import { countLabel, ForwardContext } from './words';

/** About this many paths are listed. A folder with more is loaded when someone opens it. */
const FOLD = 500;

/** `also` and `spare_kept` are sent only for an undo of turns: no other preview offers them. */
export interface Request {
  preview: boolean;
  without?: string[];
  also?: string[];
  spare_kept?: boolean;
  variables?: Variable[];
  fold?: number;
  unfold?: string[];
}

/** Runs an undo or a restore, or with `preview` only says what would change. */
export type Operation = (request: Request) => Promise<Outcome>;

export interface Proposal {
  title: string;
  /** The label of the button that runs the operation. */
  accept: string;
  operation: Operation;
  note?: string;
  /** Whether the operation brings new work in, which the preview then words so. */
  forward?: boolean;
  /** Changes to packages that the operation takes back with their environment. */
  packages?: readonly PackageChange[];
  /** An operation that does more, which the person can choose with one tick. */
  wider?: { label: string; operation: Operation };
  /** Whether the operation is worth running even when no file would change. */
  always?: boolean;
  /** Whether a turn's card and its review will offer to resolve conflicts. */
  resolvedLater?: boolean;
  /** Opens the merge view for these conflicts, if nothing else would offer it. */
  resolve?: (paths: string[]) => unknown;
  /** Called after each attempt, since the person can try again for files that were held back. */
  onApplied?: (outcome: Outcome) => void;
}

/** Preview an operation and, if the person agrees, do it. Resolves to null if they do not. */
export async function previewAndApply(proposal: Proposal): Promise<Outcome | null> {
  const agreed = await askFirst(proposal);
  if (!agreed) {
    return null;
  }
  const { operation, preview, request, resolving } = agreed;
  const foreseen = new Set([...preview.conflicts, ...preview.skipped].map(entry => entry.path));
  for (;;) {
    const outcome = await operation(request);
    proposal.onApplied?.(outcome);
    const { conflicts, failed } = outcome;
    const resolve = conflicts.length > 0 && proposal.resolve;
    const surprised = [...conflicts, ...leftOut(outcome)].some(({ path }) => !foreseen.has(path));
    let next = resolving ? 'resolve' : undefined;
    const again = failed.length + variablesOf(outcome, 'held').length > 0;
    const left = variablesOf(outcome, 'conflict', 'lost').length;
    const moreLeft = left > variablesOf(preview, 'conflict', 'lost').length;
    if (again || surprised || moreLeft || (resolve && !resolving)) {
      next = await report(outcome, [
        resolve && choice('resolve', trans.__('Resolve…')),
        again && choice('again', trans.__('%1 Again', proposal.accept))
      ]);
    }
    if (next === 'resolve' && resolve) {
      await resolve(conflicts.map(entry => entry.path));
    }
    if (next !== 'again') {
      return outcome;
    }
  }
}

/** Name the files that were left out, if any were. */
export function reportTroubles(outcome: Outcome): void {
  if (outcome.conflicts.length + outcome.failed.length + leftOut(outcome).length > 0) {
    void report(outcome, []);
  }
}

function leftOut({ skipped }: Outcome) {
  return skipped.filter(entry => !entry.already);
}

function choice(id: string, label: string): Dialog.IButton {
  return Dialog.okButton({ label, actions: [id] });
}

/** Resolves to the id of the choice that was pressed. */
async function report(
  outcome: Outcome,
  choices: (Dialog.IButton | false | undefined)[]
): Promise<string | undefined> {
  const { actions = [], warnings, conflicts, failed } = outcome;
  const variables = asReasons(variablesOf(outcome, 'held', 'conflict', 'lost'));
  const { button } = await showDialog({
    title:
      variables.length > 0
        ? trans.__('Not everything was changed')
        : trans.__('Some files were not changed'),
    body: (
      <div className="jp-Agents-dialog">
        {actions.length > 0 && <p>{trans.__('Changed %1.', countLabel(actions))}</p>}
        {warnings?.map(text => (
          <Callout key={text} level="warning" text={text} />
        ))}
        <Reasons heading={trans.__('Held back for now')} entries={failed} />
        <Reasons heading={trans.__('Left alone because of a conflict')} entries={conflicts} />
        <Reasons heading={trans.__('Skipped')} entries={leftOut(outcome)} />
        <Reasons heading={trans.__('Variables left as they are')} entries={variables} />
      </div>
    ),
    buttons: [Dialog.cancelButton({ label: trans.__('Close') }), ...choices.filter(each => !!each)]
  });
  return button.actions[0];
}

async function offerOf(operation: Operation, unfold: string[] = []) {
  const request = { preview: true, fold: FOLD, unfold };
  const preview = await operation(request);
  const also = preview.skipped.filter(entry => entry.ambiguous).map(entry => entry.path);
  const widest = also.length > 0 ? await operation({ ...request, also }) : undefined;
  const sections = sectionsOf(preview, widest);
  return { operation, unfold, preview, sections, items: itemsOf(sections) };
}

/** Show the preview. Resolves to what the person has agreed to, if anything. */
async function askFirst(proposal: Proposal) {
  const { title, accept, note, wider, always, resolve } = proposal;
  const plain = await offerOf(proposal.operation);
  const wide = wider && (await offerOf(wider.operation));
  let chosen = { offer: plain, ticks: UNTOUCHED };
  let unticked: ReadonlySet<string> = new Set(); // variables
  let resolving = false;
  // A conflict can be resolved only after the operation has run, so that needs no tick.
  const resolvable = !!(resolve ?? proposal.resolvedLater);
  const needsNoTick = ({ preview, items }: typeof plain) =>
    !!always || (resolvable && preview.conflicts.length > 0 && items.every(item => item.doubtful));

  function Body() {
    const [{ offer, ticks }, choose] = useState(chosen);
    const [spared, setSpared] = useState(unticked);
    const { preview, sections, items } = offer;
    useEffect(() => {
      chosen = { offer, ticks };
      unticked = spared;
      const variable = offeredVariables(offer.preview).some(each => !spared.has(keyOf(each)));
      dialog.allow(variable || needsNoTick(offer) || items.some(item => isTicked(ticks, item)));
    }, [offer, items, ticks, spared]);
    const unfold = async (path: string) => {
      const fuller = await offerOf(offer.operation, [...offer.unfold, path]);
      choose(now => {
        const left = now.ticks.unticked.has(path) ? [{ path }] : [];
        return now.offer.operation === fuller.operation
          ? { offer: fuller, ticks: withTicks(now.ticks, fuller.items, left, false) }
          : now;
      });
    };
    const resolveNow = () => {
      resolving = true;
      dialog.resolve();
    };
    return (
      <div className="jp-Agents-dialog jp-Agents-proposal">
        {note && <p>{note}</p>}
        {wide && (
          <label className="jp-Agents-tick">
            <input
              type="checkbox"
              checked={offer.operation === wide.operation}
              onChange={event => choose({ offer: event.target.checked ? wide : plain, ticks })}
            />
            {wider.label}
          </label>
        )}
        <Preview
          {...{ sections, ticks }}
          outcome={preview}
          packages={proposal.packages}
          variables={{ unticked: spared, onChange: setSpared }}
          onTick={(some, on) => choose({ offer, ticks: withTicks(ticks, items, some, on) })}
          onUnfold={path => attempt(trans.__('Could not list the files'), unfold(path))}
        >
          {resolvable &&
            (items.length > 0 || !resolve ? (
              <p className="jp-Agents-muted">{trans.__('You can resolve conflicts next.')}</p>
            ) : (
              <div className="jp-Agents-actions">
                <Button onClick={resolveNow}>{trans.__('Resolve…')}</Button>
              </div>
            ))}
        </Preview>
      </div>
    );
  }

  const possible = [plain, wide].some(
    each =>
      each && (each.items.length + offeredVariables(each.preview).length > 0 || needsNoTick(each))
  );
  const spare = plain.items.some(item => item.action?.kept);
  const dialog: PreviewDialog = new PreviewDialog(
    title,
    <ForwardContext.Provider value={!!proposal.forward}>
      <Body />
    </ForwardContext.Provider>,
    possible
      ? [
          Dialog.cancelButton(),
          ...(spare ? [choice('spare', trans.__('Reject the Rest'))] : []),
          Dialog.okButton({ label: accept })
        ]
      : [Dialog.cancelButton({ label: trans.__('Close') })]
  );
  const { button } = await dialog.launch();
  if (!button.accept) {
    return null;
  }
  const { offer, ticks } = chosen;
  const { also, without } = requestOf(ticks, offer.items, offer.preview.conflicts);
  const request: Request = {
    preview: false,
    fold: FOLD,
    without,
    ...variablesRequest(offer.preview, unticked),
    ...(also.length > 0 && { also }),
    ...(button.actions.includes('spare') && { spare_kept: true })
  };
  return { ...offer, request, resolving };
}

/** A dialog whose accepting buttons can be disabled without the focus escaping. */
class PreviewDialog extends LiveDialog {
  private allowed = false;

  allow(allowed: boolean): void {
    this.allowed = allowed;
    for (const button of this.node.querySelectorAll<HTMLButtonElement>('.jp-mod-accept')) {
      if (!allowed && button === document.activeElement) {
        this.focusFirstTick();
      }
      button.disabled = !allowed;
    }
  }

  override handleEvent(event: Event): void {
    const forward = event instanceof KeyboardEvent && event.key === 'Tab' && !event.shiftKey;
    if (forward && !this.allowed && document.activeElement?.matches('.jp-mod-reject')) {
      event.preventDefault();
      this.focusFirstTick();
    } else {
      super.handleEvent(event);
    }
  }

  override resolve(index?: number): void {
    if (index === 0 || this.allowed) {
      super.resolve(index);
    }
  }

  private focusFirstTick(): void {
    this.node.querySelector('input')?.focus();
  }
}

/** Wording that several parts of the interface share. */
import type { Definition, HistoryStatus, Session } from '../client/types';
import { trans } from '../translation';
import { filesLabel } from './measures';

export function stateLabel(state: Session['state']): string {
  return {
    starting: trans.__('Starting'),
    idle: trans.__('Ready'),
    working: trans.__('Working'),
    waiting: trans.__('Needs an answer'),
    stopped: trans.__('Stopped'),
    failed: trans.__('Failed')
  }[state];
}

/** A definition's title, which always says when the model is scripted. */
export function definitionLabel({ title, scripted }: Definition): string {
  return scripted && !/scripted/i.test(title) ? trans.__('%1 (scripted model)', title) : title;
}

/** Such as "a, b and 3 more". Without `counted`, for a list that may itself have been cut short. */
export function firstNames(names: readonly string[], most: number, counted = true): string {
  const [first, more] = [names.slice(0, most).join(', '), names.length - most];
  if (more <= 0) {
    return first;
  }
  return counted ? trans.__('%1 and %2 more', first, more) : trans.__('%1 and more', first);
}

export function historyLabel(history: HistoryStatus): string {
  const files = filesLabel(history.files);
  return {
    indexing: trans.__('Indexing the project: %1 so far', files),
    ready: trans.__('History covers %1', files),
    degraded: trans.__('History is degraded'),
    paused: trans.__('History is paused')
  }[history.state];
}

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

export function historyLabel(history: HistoryStatus): string {
  const files = filesLabel(history.files);
  return {
    indexing: trans.__('Indexing the project: %1 so far', files),
    ready: trans.__('History covers %1', files),
    degraded: trans.__('History is degraded'),
    paused: trans.__('History is paused')
  }[history.state];
}

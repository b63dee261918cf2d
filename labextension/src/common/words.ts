/** Wording that several parts of the interface share. */
import { type ITranslator, nullTranslator, type TranslationBundle } from '@jupyterlab/translation';

import type { Definition, HistoryStatus, Session } from '../client/types';

export function bundle(translator: ITranslator | null): TranslationBundle {
  return (translator ?? nullTranslator).load('jupyter_agents');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function durationLabel(seconds: number, trans: TranslationBundle): string {
  if (seconds >= 60) {
    return trans.__('%1 min %2 s', Math.floor(seconds / 60), Math.floor(seconds % 60));
  }
  const maximumFractionDigits = seconds < 1 ? 2 : 1;
  return trans.__('%1 s', seconds.toLocaleString(undefined, { maximumFractionDigits }));
}

export function stateLabel(state: Session['state'], trans: TranslationBundle): string {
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
export function definitionLabel({ title, scripted }: Definition, trans: TranslationBundle): string {
  return scripted && !/scripted/i.test(title) ? trans.__('%1 (scripted model)', title) : title;
}

export function historyLabel(history: HistoryStatus, trans: TranslationBundle): string {
  const count = history.files.toLocaleString();
  const files = trans._n('%2 file', '%2 files', history.files, count);
  return {
    indexing: trans.__('Indexing the project: %1 so far', files),
    ready: trans.__('History covers %1', files),
    degraded: trans.__('History is degraded'),
    paused: trans.__('History is paused')
  }[history.state];
}

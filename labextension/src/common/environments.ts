/** How a session's environment is named and explained. */
import type { Session } from '../client/types';
import { trans } from '../translation';

export function isIsolated({ runs_in }: Session): boolean {
  return /^(disposable-)?(sandbox|container)$/.test(runs_in ?? '');
}

/** Null for the project itself, which needs no mention. */
export function environmentLabel(session: Session): string | null {
  const { runs_in, python } = session;
  const labels: Record<string, string> = {
    sandbox: trans.__('sandbox'),
    container: trans.__('container'),
    'disposable-sandbox': trans.__('disposable sandbox'),
    'disposable-container': trans.__('disposable container')
  };
  const short = (name: string) => name.replace(/^kernel:|^prefix:.*\//, '');
  const place = runs_in === 'project' ? null : (labels[runs_in] ?? short(runs_in));
  return python && runs_in.endsWith('sandbox') ? `${place} · ${short(python)}` : place;
}

export function whereItWorks(session: Session): string {
  if (session.private || session.runs_in?.startsWith('disposable-')) {
    return trans.__(
      'It works on a private copy. Nothing changes in the project until you apply the copy.'
    );
  }
  return isIsolated(session)
    ? trans.__(
        'It can write only in this session’s folder. After each turn you see what changed, and can undo it.'
      )
    : trans.__(
        'It works on the real files of this project. After each turn you see what changed, and can undo it.'
      );
}

/** Gathers the rows of rewound turns into one fold for each rewind. */
import type { Row } from './rows';
import type { Rewind } from './types';

export interface Fold {
  type: 'fold';
  rewind: Rewind;
  rows: Row[];
}

/** A fold stands where its first row would. */
export function folded(rows: readonly Row[], rewinds: readonly Rewind[]): readonly (Row | Fold)[] {
  if (rewinds.length === 0) {
    return rows;
  }
  const folds = new Map<string | null, Fold>();
  for (const rewind of rewinds) {
    const fold: Fold = { type: 'fold', rewind, rows: [] };
    [...rewind.turns, ...rewind.tasks].forEach(id => folds.set(id, fold));
  }
  return rows.flatMap((row): (Row | Fold)[] => {
    const fold = folds.get(row.type === 'task' ? row.event.task : row.turn);
    if (!fold) {
      return [row];
    }
    return fold.rows.push(row) === 1 ? [fold] : [];
  });
}

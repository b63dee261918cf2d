/** Names a changed cell so that its place cannot be taken for the count that a notebook shows. */
import type { CellDiff } from '../client/types';
import { trans } from '../translation';

const ORDINALS = new Intl.PluralRules('en', { type: 'ordinal' });

function ordinal(number: number): string {
  const special: Partial<Record<Intl.LDMLPluralRule, string>> = {
    one: trans.__('%1st', number),
    two: trans.__('%1nd', number),
    few: trans.__('%1rd', number)
  };
  return special[ORDINALS.select(number)] ?? trans.__('%1th', number);
}

/** Such as "Cell [7], 3rd of 9", or "3rd cell of 9". A removed cell is named as it was. */
export function cellName(cell: CellDiff, all: CellDiff[]): string {
  const side = cell.after_index === null ? 'before' : 'after';
  const place = ordinal((cell[`${side}_index`] ?? 0) + 1);
  const total = all.filter(each => each[`${side}_index`] !== null).length;
  const count = cell[side]?.execution_count;
  return typeof count === 'number' && count > 0
    ? trans.__('Cell [%1], %2 of %3', count, place, total)
    : trans.__('%1 cell of %2', place, total);
}

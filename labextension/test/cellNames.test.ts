/** What the review calls a changed cell. */
import { expect, test } from 'vitest';

import type { CellDiff } from '../src/client/types';
import { cellName } from '../src/diff/cellNames';

function cell(before_index: number | null, after_index: number | null, counts: unknown[] = []) {
  const side = (index: number | null, execution_count: unknown) =>
    index === null ? null : { execution_count };
  const [before, after] = [side(before_index, counts[0]), side(after_index, counts[1])];
  return { before_index, after_index, before, after } as CellDiff;
}

function names(cells: CellDiff[]): string[] {
  return cells.map(each => cellName(each, cells));
}

test('a cell has the count and the place that it has now, or had when it was removed', () => {
  const cells = [cell(0, null, [4]), cell(1, 0, [5, 7]), cell(null, 1), cell(null, 2, [null, {}])];
  expect(names(cells)).toEqual([
    'Cell [4], 1st of 2',
    'Cell [7], 1st of 3',
    '2nd cell of 3',
    '3rd cell of 3'
  ]);
});

test('places past ten have the right endings', () => {
  const all = names(Array.from({ length: 22 }, (_, at) => cell(at, at)));
  expect([3, 10, 11, 20, 21].map(at => all[at]!.split(' ')[0])).toEqual([
    '4th',
    '11th',
    '12th',
    '21st',
    '22nd'
  ]);
});

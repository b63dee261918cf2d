/** Line numbers in a diff. */
import { expect, test } from 'vitest';

import { readDiff } from '../src/diff/hunks';

test('removed lines have their old numbers, and the others their new ones', () => {
  const lines = readDiff('@@ -10,2 +20,3 @@ cell 2\n same\n-old\r\n+new\n+newer\n');
  expect(lines).toEqual([
    { kind: 'hunk', text: 'cell 2' },
    { kind: 'same', text: 'same', number: 20 },
    { kind: 'removed', text: 'old', number: 11 },
    { kind: 'added', text: 'new', number: 21 },
    { kind: 'added', text: 'newer', number: 22 }
  ]);
});

test('a hunk without a range has no numbers', () => {
  expect(readDiff('@@\n-a\n+b').map(line => line.number)).toEqual([
    undefined,
    undefined,
    undefined
  ]);
});

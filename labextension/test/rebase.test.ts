/** Typing in the merge view must survive whatever is saved to the file meanwhile. */
import { expect, test } from 'vitest';

import { rebase } from '../src/common/rebase';

test.each([
  ['other lines', 'a\nb\nc\n', 'A\nb\nc\n', 'a\nb\nC\n', 'A\nb\nC\n'],
  ['the same line', 'a\nb\nc\n', 'a\nmine\nc\n', 'a\nsaved\nc\n', 'a\nmine\nsaved\nc\n'],
  ['the same edit', 'a\nb\nc\n', 'a\nB\nc\n', 'a\nB\nc\n', 'a\nB\nc\n'],
  ['a last line with no ending', 'x = 1', 'x = 2', 'x = 3', 'x = 2\nx = 3'],
  ['additions at the end', 'a\n', 'a\nmine\n', 'a\nsaved\n', 'a\nmine\nsaved\n'],
  ['a deleted line that was typed in', 'a\nb\nc\n', 'a\nbb\nc\n', 'a\nc\n', 'a\nbb\nc\n'],
  ['CRLF', 'a\r\nb\r\nc\r\n', 'A\nb\nc\n', 'a\r\nb\r\nC\r\n', 'A\nb\nC\n']
])('%s', (_, start, edited, newer, expected) => {
  expect(rebase(start, edited, newer)).toBe(expected);
});

test('every typed line survives, and an untouched text becomes the newer one', () => {
  let seed = 1;
  const random = (below: number) => (seed = (seed * 48271) % 2147483647) % below;
  const edit = (lines: string[], mark: string) =>
    lines.flatMap(line => [[], [line + mark], [line, mark + line]][random(8)] ?? [line]);
  for (let round = 0; round < 500; round++) {
    const lines = Array.from({ length: 1 + random(8) }, (_, at) => `line ${at}`);
    const [mine, theirs] = [edit(lines, '+'), edit(lines, '*')];
    const [start, newer] = [lines.join('\n'), theirs.join('\n')];
    const result = rebase(start, mine.join('\n'), newer).split('\n');
    const fresh = [...mine, ...theirs].filter(line => !lines.includes(line));
    expect(result).toEqual(expect.arrayContaining(fresh));
    expect(rebase(start, start, newer)).toBe(newer);
  }
});

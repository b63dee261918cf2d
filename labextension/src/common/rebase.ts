/** Carries a person's edits of one text over to a newer version of that text. */
import { Chunk } from '@codemirror/merge';
import { ChangeSet, Text } from '@codemirror/state';

/** `edited` with the changes from `start` to `newer`. Lines that both changed are kept from both. */
export function rebase(start: string, edited: string, newer: string): string {
  if (start === newer) {
    return edited;
  }
  const base = linesOf(start);
  const mine = changedLines(base, linesOf(edited));
  const made = new Set(mine.map(change => JSON.stringify(change)));
  const theirs = changedLines(base, linesOf(newer)).filter(
    change => !made.has(JSON.stringify(change))
  );
  const first = ChangeSet.of(mine, base.length);
  const both = first.compose(ChangeSet.of(theirs, base.length).map(first));
  return both.apply(base).toString().replace(/\n$/, '');
}

/** The last line gets an ending too, so that it can be replaced like any other. */
function linesOf(text: string): Text {
  return Text.of(`${text}\n`.split(/\r?\n/));
}

function changedLines(before: Text, after: Text) {
  return Chunk.build(before, after, { timeout: 1000 }).map(({ fromA, toA, fromB, toB }) => ({
    from: Math.min(fromA, before.length),
    to: Math.min(toA, before.length),
    insert: after.sliceString(fromB, toB)
  }));
}

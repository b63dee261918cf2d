/** Reads unified hunks into numbered lines. */

export interface DiffLine {
  kind: 'hunk' | 'added' | 'removed' | 'same' | 'note';
  text: string;
  /** In the old file for a removed line, otherwise in the new one. */
  number?: number;
}

export function readDiff(diff: string): DiffLine[] {
  let before: number | undefined;
  let after: number | undefined;
  const lines = diff === '' ? [] : diff.replace(/\n$/, '').split('\n');
  return lines.map((line): DiffLine => {
    if (line.startsWith('@@')) {
      // An agent's proposed edit may not know its line numbers.
      const range = /^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@ ?(.*)/.exec(line);
      [before, after] = range ? [Number(range[1]), Number(range[2])] : [];
      return { kind: 'hunk', text: range?.[3] ?? line.replaceAll('@@', '').trim() };
    }
    const text = line.slice(1).replace(/\r$/, '');
    if (line.startsWith('\\')) {
      return { kind: 'note', text: text.trim() };
    }
    const kind = line.startsWith('+') ? 'added' : line.startsWith('-') ? 'removed' : 'same';
    const number = kind === 'removed' ? before : after;
    if (before !== undefined && kind !== 'added') {
      before += 1;
    }
    if (after !== undefined && kind !== 'removed') {
      after += 1;
    }
    return { kind, text, number };
  });
}

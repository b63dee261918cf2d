/** Finds the `@` or `/` word that is being typed. */

export interface Word {
  sign: '@' | '/';
  query: string;
  /** Where the sign is in the text. */
  start: number;
}

/** The longest query that the server takes. */
const LONGEST = 200;

/** A command starts the prompt. An `@` starts a word, so an e-mail address is left alone. */
export function wordAt(text: string, cursor: number): Word | null {
  const before = text.slice(Math.max(cursor - LONGEST - 1, 0), cursor);
  const word = before.split(/[\s(]/).at(-1) ?? '';
  const [start, query] = [cursor - word.length, word.slice(1)];
  if (start === 0 && word.startsWith('/')) {
    return { sign: '/', query, start };
  }
  return word.startsWith('@') && /^[\s(]?$/.test(text[start - 1] ?? '')
    ? { sign: '@', query, start }
    : null;
}

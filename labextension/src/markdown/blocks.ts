/** Parses Markdown into top-level blocks, and parses only the end of it again as it grows. */
import { tex } from '@mdit/plugin-tex';
import MarkdownIt from 'markdown-it';
import type Token from 'markdown-it/lib/token.mjs';

import { displayMath } from './displayMath';

// The tokens become React elements, so the parser's own HTML renderer is never used.
const parser = new MarkdownIt({ html: false, linkify: true })
  .use(tex, {
    delimiters: 'all',
    render: () => ''
  })
  .use(displayMath);
// Without this, `analysis.py` would be taken for an address in Paraguay.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// Which links may be followed is decided where they are drawn.
parser.validateLink = () => true;

export interface Block {
  /** The line that the block starts on. */
  line: number;
  source: string;
  tokens: Token[];
}

export interface Parsed {
  text: string;
  blocks: readonly Block[];
  /** Whether the text defines link references, which can change the meaning of any block. */
  references: boolean;
}

export const NOTHING: Parsed = { text: '', blocks: [], references: false };

/** Parse `text`. Blocks that it shares with `before` stay the same objects. */
export function parse(text: string, before: Parsed = NOTHING): Parsed {
  if (text === before.text) {
    return before;
  }
  // The last block may yet join the one above it, as `2` does when it becomes `2. item`.
  const grown = !before.references && text.startsWith(before.text);
  const all = text.split(/\r\n?|\n/);
  const lineOf = (block: number) => (block && before.blocks[block]?.line) ?? 0;
  let keep = grown ? Math.max(before.blocks.length - 2, 0) : 0;
  // And a formula's closing mark joins all the blocks since an empty line.
  while (keep > 0 && all[lineOf(keep) - 1]?.trim()) {
    keep -= 1;
  }
  const from = lineOf(keep);
  const lines = all.slice(from);

  const env: { references?: object } = {};
  const tokens = parser.parse(lines.join('\n'), env);
  if (env.references && keep) {
    return parse(text);
  }

  const blocks = before.blocks.slice(0, keep);
  let start = 0;
  tokens.forEach((token, at) => {
    if (token.level === 0 && token.nesting !== 1) {
      const [first = 0, last] = tokens[start]?.map ?? [];
      const source = lines.slice(first, last).join('\n');
      const old = before.blocks[blocks.length];
      const same = !env.references && old?.source === source && old.line === from + first;
      blocks.push(same ? old : { line: from + first, source, tokens: tokens.slice(start, at + 1) });
      start = at + 1;
    }
  });
  return { text, blocks, references: env.references !== undefined };
}

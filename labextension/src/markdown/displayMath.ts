/** Finds displayed formulas. As in a notebook, none goes past its closing mark or an empty line. */
import type MarkdownIt from 'markdown-it';
import type StateBlock from 'markdown-it/lib/rules_block/state_block.mjs';
import type StateInline from 'markdown-it/lib/rules_inline/state_inline.mjs';

const CLOSERS = new Map([
  ['$$', '$$'],
  ['\\[', '\\]']
]);
/** Within a sentence `\[1\]` is more likely a pair of brackets, so a formula needs one of these. */
const LIKE_TEX = /[=^]|\\[a-z]|[^\\]_/i;

/**
 * Use this plugin after `@mdit/plugin-tex`, whose own rules see a closing mark only at a line's
 * end.
 */
export function displayMath(parser: MarkdownIt): void {
  parser.block.ruler.disable(['math_block_dollar', 'math_block_bracket']);
  parser.block.ruler.after('blockquote', 'display_math', onOwnLines, {
    alt: ['paragraph', 'reference', 'blockquote', 'list']
  });
  parser.inline.ruler.before('escape', 'display_math', inSentence);
}

function onOwnLines(state: StateBlock, first: number, end: number, silent: boolean): boolean {
  const textOf = (line: number) =>
    state.src.slice(state.bMarks[line]! + state.tShift[line]!, state.eMarks[line]);
  const opening = textOf(first);
  const closer = CLOSERS.get(opening.slice(0, 2));
  if (!closer) {
    return false;
  }
  const goesOn = (line: number) =>
    line < end && !state.isEmpty(line) && state.sCount[line]! >= state.blkIndent;
  const lines = [opening.slice(2)];
  while (!lines.at(-1)?.includes(closer) && goesOn(first + lines.length)) {
    lines.push(textOf(first + lines.length));
  }
  const [tex = '', ...after] = lines.join('\n').split(closer);
  const followed = after.join(closer).trim() !== '';
  // A formula that is still arriving is known by its opening mark, alone on a line.
  const unclosed = after.length === 0 && opening.trim().length > 2;
  if (!tex.trim() || unclosed || (followed && lines.length === 1)) {
    return false;
  }
  if (!silent) {
    state.line = first + lines.length;
    const map: [number, number] = [first, state.line];
    if (followed) {
      // The usual rule for a paragraph would take a line of `=` or `- x` in it for Markdown.
      const content = opening.slice(0, 2) + lines.join('\n').trimEnd();
      state.push('paragraph_open', 'p', 1).map = map;
      Object.assign(state.push('inline', '', 0), { content, map, children: [] });
      state.push('paragraph_close', 'p', -1);
    } else {
      Object.assign(state.push('math_block', 'math', 0), { content: tex.trim(), map });
    }
  }
  return true;
}

function inSentence(state: StateInline, silent: boolean): boolean {
  const { src, pos, posMax } = state;
  const closer = CLOSERS.get(src.slice(pos, pos + 2));
  const end = closer ? src.indexOf(closer, pos + 2) : -1;
  if (end < 0 || end + 2 > posMax) {
    return false;
  }
  const tex = src.slice(pos + 2, end).trim();
  if (!tex || tex.includes('`') || (closer !== '$$' && !LIKE_TEX.test(tex))) {
    return false;
  }
  if (!silent) {
    state.push('math_inline', 'math', 0).content = `\\displaystyle ${tex}`;
  }
  state.pos = end + 2;
  return true;
}

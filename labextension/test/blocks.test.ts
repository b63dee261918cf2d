/** Markdown that arrives piece by piece must come out as if it had arrived whole. */
import { expect, test } from 'vitest';

import { NOTHING, parse } from '../src/markdown/blocks';

const REPLY = [
  'Title\n=====\n\nFirst paragraph.\n\n1. one\n\n2. two\n   - inner\n',
  '```python\nx = 1\n\ny = 2\n```\n\n| a | b |\n|---|--:|\n| 1 | 2 |\n',
  '$$\nx^2\n$$\n\n> quoted\nlazily\n\nSee [the paper][p].\n\nMore.\r\n\r\nAnd more.\n',
  '$$a\n=\nb\n- c\n# d\n***\ne$$. Then\n\n$$x$$, and\n\n$$\nopen\n',
  '[p]: paper.pdf\n\nThe end'
].join('\n');

function shape(text: string, before = NOTHING): unknown {
  return parse(text, before).blocks.map(({ line, tokens }) => [
    line,
    tokens.map(token => [token.type, token.content.trim(), token.children?.map(c => c.type)])
  ]);
}

test('every prefix parses the same as it does afresh', () => {
  let parsed = NOTHING;
  for (let end = 1; end <= REPLY.length; end++) {
    const text = REPLY.slice(0, end);
    expect(shape(text, parsed), text).toEqual(shape(text));
    parsed = parse(text, parsed);
  }
});

test('only the growing block is new', () => {
  const before = parse('One\n\nTwo\n\nThree\n\nFo');
  const { blocks } = parse(`${before.text}ur`, before);
  expect(blocks.map((block, at) => block === before.blocks[at])).toEqual([true, true, true, false]);
});

test('prices are not math', () => {
  const [block] = parse('It costs $5 or $6, and $x$ is math.').blocks;
  const math = block?.tokens[1]?.children?.filter(token => token.type === 'math_inline');
  expect(math?.map(token => token.content)).toEqual(['x']);
});

/** The formulas and the prose of a text, in order. A formula is in angle brackets. */
function read(text: string): string {
  const tokens = parse(text).blocks.flatMap(block => block.tokens);
  return tokens
    .flatMap(token => token.children ?? token)
    .filter(token => token.content)
    .map(({ type, content }) => (type.startsWith('math') ? `<${content}>` : content))
    .join('|')
    .replaceAll('\\displaystyle ', '');
}

test.each([
  ['$$L = x^2$$', '<L = x^2>'],
  ['$$L = x^2$$.', '<L = x^2>|.'],
  ['$$x^2$$ and $$y$$', '<x^2>| and |<y>'],
  ['So $$x$$ and $y$ hold', 'So |<x>| and |<y>| hold'],
  ['The loss:\n$$x$$, so', 'The loss:|<x>|, so'],
  ['$$\na\n=\n- b\n$$', '<a\n=\n- b>'],
  ['$$\r\na\r\n=\r\nb\r\n$$ where', '<a\n=\nb>| where'],
  ['- $$x$$.\n- $$\n  y\n  $$', '<x>|.|<y>'],
  ['> $$\n> x\n> $$', '<x>'],
  ['\\[ L = x^2 \\].', '<L = x^2>|.'],
  ['\\[\nx\n\\]', '<x>'],
  ['\\[1\\] A paper, and \\[my\\_name\\]', '[1] A paper, and [my_name]'],
  ['$$ is the process id', '$$ is the process id'],
  ['$$ is as in `echo $$`', '$$ is as in |echo $$'],
  ['$$\nnever closed', '<never closed>']
])('a formula leaves the rest of the reply alone: %j', (text, expected) => {
  expect(read(`${text}\n\nThe **rest**\n\n$$z$$\n\n\\[w\\]`)).toBe(`${expected}|The |rest|<z>|<w>`);
});

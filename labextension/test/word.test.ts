import { expect, test } from 'vitest';

import { wordAt } from '../src/context/word';

const atEnd = (text: string) => wordAt(text, text.length);

test('a command starts the prompt, and a mention starts a word', () => {
  expect(atEnd('/com')).toEqual({ sign: '/', query: 'com', start: 0 });
  expect(atEnd('see\n(@data/r')).toEqual({ sign: '@', query: 'data/r', start: 5 });
  expect(wordAt('@mod and more', 3)).toEqual({ sign: '@', query: 'mo', start: 0 });
});

test('other slashes and at signs are plain text', () => {
  for (const text of ['in /tmp', 'ada@example', '@done ', `x@${'y'.repeat(200)}`, '']) {
    expect(atEnd(text)).toBeNull();
  }
});

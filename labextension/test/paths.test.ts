/** Where the links in a reply lead. */
import { expect, test } from 'vitest';

import { mayBeAmong, resolveTarget } from '../src/documents/paths';

const place = { cwd: 'work', root: '/home/ada/project' };

test.each([
  ['fit.py', 'work/fit.py', undefined],
  ['fit.py:12', 'work/fit.py', 12],
  ['./src/fit.py:12:4', 'work/src/fit.py', 12],
  ['../fit.py#L12-L20', 'fit.py', 12],
  ['my%20notes.md#results', 'work/my notes.md', undefined],
  ['100%.txt', 'work/100%.txt', undefined],
  ['/home/ada/project/fit.py:3', 'fit.py', 3],
  ['file:///home/ada/project/fit.py', 'fit.py', undefined]
])('%s is a file of the project', (href, path, line) => {
  expect(resolveTarget(href, place)).toEqual({ kind: 'file', path, line });
});

test('a link may name a cell', () => {
  expect(resolveTarget('a.ipynb#cell-id=b-1', place)).toMatchObject({ cell: 'b-1' });
});

test.each([
  'javascript:alert(1)',
  'JaVaScRiPt:void(0)',
  'data:text/html,hello',
  '//elsewhere/image.png',
  '../../secret',
  '%2e%2e/%2e%2e/secret',
  '/home/ada/project-old/fit.py',
  '/home/ada/project/../secret',
  'http://',
  '#heading'
])('%s leads nowhere', href => {
  expect(resolveTarget(href, place)).toBeNull();
});

test('a port is not a line number', () => {
  const url = 'http://localhost:8000';
  expect(resolveTarget(url, place)).toEqual({ kind: 'web', url });
});

test('a file that is open through a linked folder may be one that changed', () => {
  expect(mayBeAmong(['v2/fit.py'], 'latest/fit.py')).toBe(true);
  expect(mayBeAmong(['fit.py'], 'fit.py')).toBe(true);
  expect(mayBeAmong(['v2/refit.py'], 'latest/fit.py')).toBe(false);
});

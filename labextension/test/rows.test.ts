/** How events fold into rows, wherever a page happens to begin. */
import { expect, test } from 'vitest';

import { Rows } from '../src/client/rows';
import type { SessionEvent } from '../src/client/types';

const author = { username: 'ada', name: 'Ada' };
const tool = { type: 'tool', call: 'c', kind: 'command', title: 'ls' };
const changes = {
  type: 'changes',
  total: 2,
  unprotected: [],
  changes: ['a', 'b'].map(path => ({ path, kind: 'modified' }))
};
const undo = { restore: 'r', applied: ['a', 'b'], conflicts: [], failed: [], author };

function events(...bodies: object[]): SessionEvent[] {
  return bodies.map((body, at) => ({ seq: at + 1, time: '', turn: 't', ...body }) as SessionEvent);
}

function fold(...bodies: object[]) {
  return Rows.from(events(...bodies)).snapshot();
}

test('pieces of text join until something else comes between', () => {
  const rows = fold(
    { type: 'text', text: 'Hel' },
    { type: 'usage' },
    { type: 'a type from a later release' },
    { type: 'text', text: 'lo' },
    { ...tool, status: 'completed' },
    { type: 'text', text: 'Done' }
  );
  expect(rows).toMatchObject([{ text: 'Hello' }, { type: 'tool' }, { text: 'Done' }]);
});

test('a call keeps its place and its streamed output, until the whole output replaces it', () => {
  const started = [
    { ...tool, status: 'running' },
    { type: 'tool_output', call: 'c', text: 'part' },
    { type: 'text', text: 'Meanwhile' }
  ];
  expect(fold(...started, { ...tool, status: 'failed' })[0]).toMatchObject({ output: 'part' });
  expect(fold(...started, { ...tool, status: 'completed', output: 'whole' })).toMatchObject([
    { output: 'whole' },
    { text: 'Meanwhile' }
  ]);
});

test('a call that never ended stops spinning with its turn', () => {
  const rows = fold({ ...tool, status: 'running' }, { type: 'turn', state: 'failed' });
  expect(rows).toMatchObject([{ event: { status: 'interrupted' } }, { type: 'end' }]);
});

test('an approval joins its call, and has a row of its own only when it has no call', () => {
  const asked = (request: string, call?: string, type = 'answer') => [
    { type: 'request', request, kind: 'approval', title: 'Run?', options: [], call },
    { type, request, option: 'yes', label: 'Yes', author }
  ];
  const rows = fold(
    { ...tool, status: 'running' },
    ...asked('1', 'c'),
    ...asked('2', 'c', 'withdrawn'),
    { ...tool, status: 'completed' },
    ...asked('3'),
    ...asked('4', 'a call that was never shown')
  );
  expect(rows).toMatchObject([
    { type: 'tool', approvals: [{ answer: { author } }, { answer: null }] },
    { type: 'answer' },
    { type: 'answer' }
  ]);
});

test('an undo and a redo each renew their card, which then asks what stands undone', () => {
  const undone = [changes, { ...undo, type: 'undo' }];
  expect(fold(changes)).toMatchObject([{ undo: null }]);
  expect(fold(...undone)).toMatchObject([{ undo: { seq: 2 }, last: 2 }]);
  expect(fold(...undone, { ...undo, type: 'redo' })).toMatchObject([{ undo: { seq: 2 }, last: 3 }]);
});

test('loading the earlier page gives the same rows, wherever the later one began', () => {
  const all = events(
    { type: 'prompt', text: 'Go', author },
    { type: 'text', text: 'One ' },
    { type: 'text', text: 'two' },
    { ...tool, status: 'running' },
    { type: 'request', request: 'q', kind: 'approval', title: 'Run?', options: [], call: 'c' },
    { type: 'answer', request: 'q', option: 'yes', label: 'Yes', author },
    { type: 'tool_output', call: 'c', text: 'out' },
    { ...tool, status: 'completed' },
    changes,
    { type: 'turn', state: 'completed' },
    { ...undo, type: 'undo' },
    { type: 'notice', level: 'info', text: 'Stopped' }
  );
  const whole = Rows.from(all).snapshot();
  all.forEach((_, start) => {
    const page = Rows.from(all.slice(start)).snapshot();
    const joined = Rows.from(all, page).snapshot();
    expect(joined).toEqual(whole);
    expect(joined.at(-1)).toBe(page.at(-1));
  });
});

test('a late change updates its turn’s card where it stands, and the card keeps its undo', () => {
  const late = { ...changes, total: 3 };
  const rows = fold(
    changes,
    { type: 'undo', ...undo },
    { type: 'text', text: 'Hi', turn: 'u' },
    late
  );
  expect(rows).toMatchObject([{ event: { total: 3 }, undo, redone: false }, { text: 'Hi' }]);
});

test('a turn that changed nothing in the project has a card for what it changed elsewhere', () => {
  const none = { ...changes, total: 0, changes: [] };
  expect(fold(none)).toEqual([]);
  expect(fold({ ...none, outside: [{ path: '/opt/a', kind: 'added' }] })).toHaveLength(1);
});

test('an undo of an earlier turn gets one line at the end, and splits no reply', () => {
  const variables = [{ notebook: 'n.ipynb', name: 'df' }];
  const rows = fold(
    changes,
    { type: 'text', text: 'Hel', turn: 'u' },
    { type: 'undo', ...undo },
    { type: 'variables_undo', restore: 'r', undone: true, variables, author },
    { type: 'text', text: 'lo', turn: 'u' },
    { type: 'redo', ...undo }
  );
  expect(rows.slice(1)).toMatchObject([
    { text: 'Hello' },
    { type: 'earlierUndo', redo: false, paths: ['a', 'b'], variables: ['df'] },
    { type: 'earlierUndo', redo: true, variables: [] }
  ]);
  expect(fold(changes, { type: 'undo', ...undo })).toHaveLength(1);
});

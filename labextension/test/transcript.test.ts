/** A long transcript forgets the turns that are far from its readers, and gets them back whole. */
import { expect, test, vi } from 'vitest';

import type { Api } from '../src/client/api';
import { Rows } from '../src/client/rows';
import { sectionOf, type Span } from '../src/client/sections';
import type { Socket } from '../src/client/socket';
import { Transcript } from '../src/client/transcript';
import type { SessionEvent } from '../src/client/types';

const tool = { type: 'tool', call: 'c', kind: 'command', title: 'ls' };
const changes = { type: 'changes', total: 1, unprotected: [], changes: [] };
const undo = { type: 'undo', applied: ['a'], author: { username: 'ada', name: 'Ada' } };
const stored = [
  ...Array.from({ length: 600 }, (_, number) =>
    [
      { type: 'prompt', text: `Prompt ${number}` },
      { type: 'turn', state: 'running' },
      { type: 'turn', state: 'queued', turn: `t${number + 1}` },
      { ...tool, status: number === 7 ? 'background' : 'completed' },
      ...Array.from({ length: number === 300 ? 900 : 2 }, () => ({ type: 'text', text: 'more ' })),
      { ...changes, packages: number === 400 ? [{ name: 'numpy' }] : [] },
      { type: 'turn', state: 'completed' },
      ...(number === 350 ? [{ ...undo, turn: 't5' }] : []),
      ...(number === 450 ? [{ ...tool, status: 'failed', turn: 't7' }] : [])
    ].map(body => ({ turn: `t${number}`, ...body }))
  ).flat()
].map((body, at) => ({ seq: at + 1, time: '', ...body }) as SessionEvent);
const whole = Rows.from(stored).snapshot();
const end: Span = [sectionOf(stored.length), Infinity];

function get(_route: string, query: { before?: number; after: number; limit: number }) {
  const { before, after, limit } = query;
  const to = before === undefined ? after + limit : Math.min(before - 1, stored.length);
  const from = Math.max(to - limit, 0);
  return Promise.resolve({ events: stored.slice(from, to), more: from > 0 });
}

async function readBackToTheStart(reader: object): Promise<Transcript> {
  const socket = { subscribe: () => undefined } as unknown as Socket;
  const transcript = new Transcript('s', { get } as unknown as Api, socket);
  await transcript.load();
  while (transcript.view.get().earlier !== null) {
    transcript.keep(reader, [[-1, sectionOf(transcript.view.get().earlier!)], end]);
    await transcript.load();
  }
  transcript.keep(reader, [[-1, 0], end]);
  return transcript;
}

test('each section is as in the whole transcript, while the far ones are forgotten', async () => {
  const reader = {};
  const transcript = await readBackToTheStart(reader);

  for (const section of [0, 1, 10, 9, 12, 11, 0, 20, 3]) {
    transcript.keep(reader, [[section, section], end]);
    await vi.waitUntil(() => !transcript.view.get().unloaded.has(section), { interval: 1 });
    const { rows } = transcript.view.get();
    const [here, wanted] = [rows, whole].map(all =>
      all.filter(row => sectionOf(row.first) <= section && section <= sectionOf(row.last))
    );
    expect(here).toEqual(wanted);
    expect(rows.length).toBeLessThan(whole.length / 5);
    expect(rows.some(row => row.type === 'changes' && row.event.packages?.length)).toBe(true);
  }
});

test('what one reader needs is kept, wherever another goes', async () => {
  const [reader, other] = [{}, {}];
  const transcript = await readBackToTheStart(reader);

  transcript.keep(other, [[0, Infinity]]);
  await vi.waitUntil(() => transcript.view.get().unloaded.size === 0, { interval: 1 });
  transcript.keep(reader, [end]);

  expect(transcript.view.get().rows).toEqual(whole);
});

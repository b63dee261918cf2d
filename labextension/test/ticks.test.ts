import { describe, expect, it } from 'vitest';

import {
  branchesOf,
  isTicked,
  type Item,
  requestOf,
  UNTOUCHED,
  withTicks
} from '../src/undo/ticks';

const items = (...paths: string[]): Item[] => paths.map(path => ({ path }));
const doubtful = (path: string): Item => ({ path, doubtful: true });

describe('the tree', () => {
  it('puts folders first, and gives no row to a folder with one thing in it', () => {
    const all = items(
      'a.txt',
      'lone/deep/x',
      'data/raw/1',
      'data/raw/2',
      'data/raw2/3',
      'data.csv'
    );
    const top = branchesOf(all);
    expect(top.map(({ name, items }) => [name, items.length])).toEqual([
      ['data', 3],
      ['a.txt', 1],
      ['lone/deep/x', 1],
      ['data.csv', 1]
    ]);
    expect(branchesOf(top[0]!.items, 'data').map(({ name }) => name)).toEqual(['raw', 'raw2/3']);
  });

  it('shows a folder that changes itself on the row of its contents', () => {
    const [folder] = branchesOf(items('d', 'd/x'));
    expect(folder?.own?.path).toBe('d');
    expect(branchesOf(folder!.items, 'd').map(({ name }) => name)).toEqual(['x']);
  });
});

describe('paths outside the project', () => {
  const all = items('/home/ada/notes/a', '/home/ada/notes/b', '/opt/env');

  it('make a tree of their own folders', () => {
    const top = branchesOf(all);
    expect(top.map(({ name }) => name)).toEqual(['/home/ada/notes', '/opt/env']);
    expect(branchesOf(top[0]!.items, top[0]!.path).map(({ name }) => name)).toEqual(['a', 'b']);
  });

  it('are left out by their own names, and never by a folder around them', () => {
    const { without } = requestOf(withTicks(UNTOUCHED, all, all, false), all, []);
    expect(without).toEqual(all.map(({ path }) => path));
  });
});

describe('the request', () => {
  it('is empty when no tick was changed', () => {
    expect(requestOf(UNTOUCHED, [...items('a'), doubtful('b')], [])).toEqual({
      also: [],
      without: []
    });
  });

  it('names a folder of 50,000 once, and its files once one of them is ticked again', () => {
    const many = Array.from({ length: 50_000 }, (_, n) => ({ path: `data/${n % 2}/${n}` }));
    const all = [...many, ...items('fit.py')];
    const none = withTicks(UNTOUCHED, all, many, false);
    expect(requestOf(none, all, []).without).toEqual(['data']);
    const { without } = requestOf(withTicks(none, all, [many[0]!], true), all, []);
    expect(without).toHaveLength(25_000);
    expect(without).toContain('data/1');
    expect(without).not.toContain('data/0/0');
  });

  it('leaves out no folder that holds a conflict or an included path', () => {
    const all = [...items('a/1', 'b/1'), doubtful('b/2'), doubtful('b/3')];
    const ticks = withTicks(withTicks(UNTOUCHED, all, all, false), all, [all[2]!], true);
    expect(requestOf(ticks, all, items('a/2'))).toEqual({ also: ['b/2'], without: ['a/1', 'b/1'] });
  });

  it('leaves out a folded folder even if it holds a conflict, before and after it is opened', () => {
    const folded = { path: 'a', action: { path: 'a', folded: 900 } as Item['action'] };
    const ticks = withTicks(UNTOUCHED, [folded], [folded], false);
    expect(requestOf(ticks, [folded], items('a/2')).without).toEqual(['a']);
    const opened = items('a/1', 'a/3');
    const one = withTicks(withTicks(ticks, opened, items('a'), false), opened, items('a/1'), true);
    expect(requestOf(one, opened, []).without).toEqual(['a/3']);
  });

  it('does not let an included folder take an unticked file along', () => {
    const all = [doubtful('d'), doubtful('d/x')];
    const ticks = withTicks(UNTOUCHED, all, [all[0]!], true);
    expect(requestOf(ticks, all, [])).toEqual({ also: ['d'], without: ['d/x'] });
  });

  it('ties the doubtful change of a file to its certain one', () => {
    const all = [{ path: 'a' }, doubtful('a')];
    const both = withTicks(withTicks(UNTOUCHED, all, [all[0]!], false), all, [all[1]!], true);
    expect(all.map(item => isTicked(both, item))).toEqual([true, true]);
    const neither = withTicks(both, all, [all[0]!], false);
    expect(requestOf(neither, all, [])).toEqual({ also: [], without: ['a'] });
  });
});

import { afterEach, expect, test, vi } from 'vitest';

import { hasText, isText, Stored } from '../src/common/stored';

function storage(area: string, entries: Record<string, string> = {}): Record<string, string> {
  vi.stubGlobal(area, {
    getItem: (key: string) => entries[key] ?? null,
    setItem: (key: string, value: string) => (entries[key] = value),
    removeItem: (key: string) => delete entries[key]
  });
  return entries;
}

const name = new Stored('name', isText);

afterEach(() => vi.unstubAllGlobals());

test('format 1 is JSON under a key with its number, in the chosen storage', () => {
  const [lasting, brief] = [storage('localStorage'), storage('sessionStorage')];
  name.set('Zoë');
  new Stored('secret', isText, 'sessionStorage').set('x');
  expect(lasting).toEqual({ 'jupyter-agents:1:name': '"Zoë"' });
  expect(brief).toEqual({ 'jupyter-agents:1:secret': '"x"' });
  expect(name.get()).toBe('Zoë');
  name.set(null);
  expect([name.get(), lasting]).toEqual([null, {}]);
});

test('a damaged value reads as a missing one, and an unknown field does no harm', () => {
  const read = (text: string) => {
    storage('localStorage', { 'jupyter-agents:1:draft': text });
    return new Stored('draft', value => hasText(value, 'text')).get();
  };
  for (const damaged of ['', '{"text": "cut', 'null', '7', '"text"', '[]', '{"text": 7}']) {
    expect(read(damaged)).toBeNull();
  }
  expect(read('{"text": "a", "newer": 1}')).toMatchObject({ text: 'a' });
});

test('storage that is full or switched off throws nothing', () => {
  const refuse = () => {
    throw new Error('Refused');
  };
  vi.stubGlobal('localStorage', { getItem: () => '"Ada"', setItem: refuse });
  name.set('Bob');
  expect(name.get()).toBe('Ada');
  Object.defineProperty(globalThis, 'localStorage', { get: refuse, configurable: true });
  name.set('Bob');
  expect(name.get()).toBeNull();
});

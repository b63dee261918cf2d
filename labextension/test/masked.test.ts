import { expect, test } from 'vitest';

import { isMasked } from '../src/chat/masked';

test('a prompt is masked when its text or a quoted selection has the mark', () => {
  const file = { kind: 'file', path: 'db.py' } as const;
  expect(isMasked('Use DB_PASS=[hidden]', [])).toBe(true);
  expect(isMasked('Fix this', [file, { ...file, text: 'password = "[hidden]"' }])).toBe(true);
  expect(isMasked('List the hidden files', [file])).toBe(false);
});

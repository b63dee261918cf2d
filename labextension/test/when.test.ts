/** The schedule dialog's fields say what the server is sent, and show a schedule as it was made. */
import { expect, test } from 'vitest';

import { timesOf, whenOf } from '../src/schedules/when';

const timezone = 'Asia/Kolkata';

test.each([
  ['0 * * * *', 'hour'],
  ['5 0 * * *', 'day'],
  ['30 9 * * 1-5', 'weekdays'],
  ['0 18 * * 0', 'week'],
  ['*/15 9-17 1 * *', 'cron']
])('%s is shown as %s, and comes back the same', (cron, repeat) => {
  const when = whenOf({ at: null, cron, timezone });

  expect(when.repeat).toBe(repeat);
  expect(timesOf(when)).toEqual({ cron, timezone });
});

test('one run is shown on the clocks of its own zone', () => {
  const when = whenOf({ at: '2030-01-31T18:45:00Z', cron: null, timezone });

  expect(timesOf(when)).toEqual({ at: '2030-02-01T00:15:00', timezone });
  expect(timesOf({ ...when, time: '' })).toBeNull();
});

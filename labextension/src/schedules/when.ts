/** Turns the schedule dialog's fields into a time or a cron expression, and back. */
import type { Schedule } from '../client/types';

export type Repeat = 'once' | 'hour' | 'day' | 'weekdays' | 'week' | 'cron';

export interface When {
  repeat: Repeat;
  /** As `2030-01-31`, and `time` as `09:00`, both on the clocks of `timezone`. */
  date: string;
  time: string;
  /** From 0, which is Sunday. */
  weekday: string;
  cron: string;
  timezone: string;
}

export function ownZone(): string {
  return Intl.DateTimeFormat().resolvedOptions().timeZone;
}

function onTheWall(moment: Date, timeZone: string): { date: string; time: string } {
  const parts = new Intl.DateTimeFormat('en', {
    timeZone,
    hourCycle: 'h23',
    year: 'numeric',
    month: '2-digit',
    day: '2-digit',
    hour: '2-digit',
    minute: '2-digit'
  }).formatToParts(moment);
  const [year, month, day, hour, minute] = ['year', 'month', 'day', 'hour', 'minute'].map(
    name => parts.find(({ type }) => type === name)?.value
  );
  return { date: `${year}-${month}-${day}`, time: `${hour}:${minute}` };
}

/** A new schedule starts as one run, at the next full hour that is not about to pass. */
export function whenOf(
  schedule: Pick<Schedule, 'at' | 'cron' | 'timezone'> | null,
  now = Date.now()
): When {
  const timezone = schedule?.timezone ?? ownZone();
  const { date, time } = onTheWall(new Date(schedule?.at ?? now + 70 * 60_000), timezone);
  const when: When = {
    repeat: 'once',
    date,
    time: schedule?.at ? time : `${time.slice(0, 2)}:00`,
    weekday: '1',
    cron: schedule?.cron ?? '',
    timezone
  };
  if (!schedule?.cron) {
    return when;
  }
  const [, minute, hour, days] = /^(\d\d?) (\d\d?) \* \* (\*|1-5|[0-6])$/.exec(schedule.cron) ?? [];
  if (!minute || !hour || !days) {
    return { ...when, repeat: schedule.cron === '0 * * * *' ? 'hour' : 'cron' };
  }
  const repeat = days === '*' ? 'day' : days === '1-5' ? 'weekdays' : 'week';
  const clock = `${hour.padStart(2, '0')}:${minute.padStart(2, '0')}`;
  return { ...when, repeat, time: clock, weekday: repeat === 'week' ? days : when.weekday };
}

/** Null while a field that is needed is empty. */
export function timesOf(when: When): { at?: string; cron?: string; timezone: string } | null {
  const { repeat, date, time, weekday, cron, timezone } = when;
  if (repeat === 'hour' || repeat === 'cron') {
    const given = repeat === 'hour' ? '0 * * * *' : cron.trim();
    return given ? { cron: given, timezone } : null;
  }
  if (!time || (repeat === 'once' && !date)) {
    return null;
  }
  if (repeat === 'once') {
    return { at: `${date}T${time}:00`, timezone };
  }
  const [hour, minute] = time.split(':').map(Number);
  const days = { day: '*', weekdays: '1-5', week: weekday }[repeat];
  return { cron: `${minute} ${hour} * * ${days}`, timezone };
}

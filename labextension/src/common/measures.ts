/** Wording for times, sizes and counts. */
import { trans } from '../translation';

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const TOKENS = new Intl.NumberFormat(undefined, { notation: 'compact' });
const DOLLARS = new Intl.NumberFormat(undefined, { style: 'currency', currency: 'USD' });
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function momentLabel(time: string): string {
  return MOMENT.format(new Date(time));
}

export function clockLabel(time: string): string {
  return CLOCK.format(new Date(time));
}

export function dayLabel(time: string): string {
  const day = DAY.format(new Date(time));
  return day === DAY.format(new Date()) ? trans.__('Today') : day;
}

/** The time of day, with the date unless that is today. */
export function whenLabel(time: string): string {
  const day = DAY.format(new Date(time));
  return day === DAY.format(new Date()) ? clockLabel(time) : `${day}, ${clockLabel(time)}`;
}

export function durationLabel(seconds: number): string {
  if (seconds >= 60) {
    return trans.__('%1 min %2 s', Math.floor(seconds / 60), Math.floor(seconds % 60));
  }
  const maximumFractionDigits = seconds < 1 ? 2 : 1;
  return trans.__('%1 s', seconds.toLocaleString(undefined, { maximumFractionDigits }));
}

export function sizeLabel(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const amount = (bytes / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });
  return `${amount} ${UNITS[power]}`;
}

export function tokensLabel(count: number): string {
  return TOKENS.format(count);
}

export function costLabel(dollars: number): string {
  return dollars < 0.01 ? `< ${DOLLARS.format(0.01)}` : DOLLARS.format(dollars);
}

export function filesLabel(count: number): string {
  return trans._n('%2 file', '%2 files', count, count.toLocaleString());
}

/** Wording for authors, times and sizes. */
import type { TranslationBundle } from '@jupyterlab/translation';

import type { Author } from '../client/history';

const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function momentLabel(time: string): string {
  return MOMENT.format(new Date(time));
}

export function clockLabel(time: string): string {
  return CLOCK.format(new Date(time));
}

export function dayLabel(time: string, trans: TranslationBundle): string {
  const day = DAY.format(new Date(time));
  return day === DAY.format(new Date()) ? trans.__('Today') : day;
}

/** The time of day, with the date unless that is today. */
export function whenLabel(time: string): string {
  const day = DAY.format(new Date(time));
  return day === DAY.format(new Date()) ? clockLabel(time) : `${day}, ${clockLabel(time)}`;
}

export function sizeLabel(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  const amount = (bytes / 1024 ** power).toLocaleString(undefined, { maximumFractionDigits: 1 });
  return `${amount} ${UNITS[power]}`;
}

export function filesLabel(count: number, trans: TranslationBundle): string {
  return trans._n('%2 file', '%2 files', count, count.toLocaleString());
}

export function authorLabel(author: Author, trans: TranslationBundle): string {
  const { kind, agent, name, certainty } = author;
  if (kind === 'agent' && agent) {
    return certainty === 'ambiguous' ? trans.__('Perhaps %1', agent) : agent;
  }
  return kind === 'person' && name ? name : trans.__('Unknown author');
}

/** How history knows who it was, where that is not certain. */
export function doubtOf({ kind, certainty }: Author, trans: TranslationBundle) {
  if (kind === 'unknown' || !certainty || certainty === 'exact') {
    return null;
  }
  return certainty === 'inferred'
    ? {
        label: trans.__('inferred'),
        reason: trans.__('The agent was at work, and nothing else that history knows of.')
      }
    : {
        label: trans.__('ambiguous'),
        reason: trans.__('Something else was at work too, so this may not be the agent’s change.')
      };
}

/** The permission modes in words. */
import type { Permissions } from '../client/types';
import { trans } from '../translation';

export function modeLabel(mode: Permissions): string {
  return {
    'read-only': trans.__('Read only'),
    ask: trans.__('Ask first'),
    edit: trans.__('Edit files'),
    auto: trans.__('Never ask')
  }[mode];
}

/** Where work that nobody watches would stop, if it would. */
export function stallWarning(mode: Permissions): string | null {
  const warnings: Partial<Record<Permissions, string>> = {
    ask: trans.__('With “Ask first”, it stops before each edit or command until someone answers.'),
    edit: trans.__(
      'With “Edit files”, it stops until someone answers when it wants to do more than edit the project, such as run a notebook’s cells.'
    )
  };
  return warnings[mode] ?? null;
}

/** Wording for authors. */
import type { Author } from '../client/types';
import { trans } from '../translation';

export function authorLabel(author: Author): string {
  const { kind, agent, name, certainty } = author;
  if (kind === 'agent' && agent) {
    return certainty === 'ambiguous' ? trans.__('Perhaps %1', agent) : agent;
  }
  return kind === 'person' && name ? name : trans.__('Unknown author');
}

/** How history knows who it was, where that is not certain. */
export function doubtOf({ kind, certainty }: Author) {
  if (kind === 'unknown' || !certainty || certainty === 'exact') {
    return null;
  }
  return certainty === 'inferred'
    ? {
        label: trans.__('inferred'),
        reason:
          kind === 'person'
            ? trans.__('Their cell was running, and nothing else that history knows of.')
            : trans.__('The agent was at work, and nothing else that history knows of.')
      }
    : {
        label: trans.__('ambiguous'),
        reason: trans.__('Something else was at work too, so this may not be the agent’s change.')
      };
}

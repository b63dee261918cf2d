/** What a turn did to kernels' variables and what of that stands undone, folded from events. */
import type { EventOf, Variable } from './types';

export interface TurnVariables {
  event: EventOf<'variables'> | null;
  /** By `keyOf`. */
  undone: ReadonlySet<string>;
  /** Who last undid any. */
  by?: string;
}

export const NO_VARIABLES: TurnVariables = { event: null, undone: new Set() };

export function keyOf({ notebook, name }: Variable): string {
  return `${name} ${notebook}`;
}

export function foldVariables(
  known: TurnVariables,
  event: EventOf<'variables' | 'variables_undo'>
): TurnVariables {
  if (event.type === 'variables') {
    return { ...known, event };
  }
  const undone = new Set(known.undone);
  event.variables.map(keyOf).forEach(key => (event.undone ? undone.add(key) : undone.delete(key)));
  return { ...known, undone, by: event.undone ? event.author.name : known.by };
}

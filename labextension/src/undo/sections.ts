/** Sorts a preview's paths by how well history knows whose change each one is. */
import { isOutside } from '../client/changes';
import type { Outcome } from '../client/types';
import type { Item } from './ticks';

export interface Section {
  /** `plain` is for paths that nothing is said of: all of a restore's, and an undo's side effects. */
  kind: 'known' | 'inferred' | 'plain' | 'outside' | 'held' | 'doubtful';
  /** By cause, which is empty where there is none. */
  groups: [string, Item[]][];
}

/** @param widest The same preview with every doubtful path included, which says what each would get. */
export function sectionsOf(preview: Outcome, widest?: Outcome): Section[] {
  const kinds: Section['kind'][] = ['known', 'inferred', 'plain', 'outside', 'held', 'doubtful'];
  const found = new Map(kinds.map(kind => [kind, new Map<string, Item[]>()]));
  const add = (kind: Section['kind'], cause: string, item: Item) => {
    const groups = found.get(kind);
    (groups?.get(cause) ?? groups?.set(cause, []).get(cause))?.push(item);
  };
  for (const action of preview.actions ?? []) {
    const { path, certainty, cause } = action;
    const kind = !certainty ? 'plain' : certainty === 'exact' ? 'known' : 'inferred';
    add(isOutside(action) ? 'outside' : kind, kind === 'inferred' ? (cause ?? '') : '', {
      path,
      action
    });
  }
  for (const { path, reason } of preview.failed) {
    add('held', '', { path, obstacle: reason });
  }
  const actions = new Map(widest?.actions?.map(action => [action.path, action]));
  const troubles = widest ? [...widest.conflicts, ...widest.failed] : [];
  const obstacles = new Map(troubles.map(({ path, reason }) => [path, reason]));
  for (const { path, reason } of widest ? preview.skipped.filter(each => each.ambiguous) : []) {
    const action = actions.get(path);
    const cause = (action?.certainty === 'ambiguous' && action.cause) || reason;
    add('doubtful', cause, { path, action, obstacle: obstacles.get(path), doubtful: true });
  }
  return [...found]
    .map(([kind, groups]) => ({ kind, groups: [...groups] }))
    .filter(section => section.groups.length > 0);
}

export function itemsOf(sections: Section[]): Item[] {
  return sections.flatMap(section => section.groups.flatMap(([, items]) => items));
}

/** Which paths of a preview are ticked, as a tree to draw and as a request to send. */
import { isOutside } from '../client/changes';
import type { Action } from '../client/types';

/** One path that can be ticked. */
export interface Item {
  path: string;
  /** What would happen to the path, if the preview could say. */
  action?: Action;
  /** Why the path cannot be written just now. */
  obstacle?: string;
  /** Whether the change may be someone else's, so that the path starts unticked. */
  doubtful?: boolean;
}

/** The paths whose ticks differ from how the preview began. */
export interface Ticks {
  unticked: ReadonlySet<string>;
  included: ReadonlySet<string>;
}

export const UNTOUCHED: Ticks = { unticked: new Set(), included: new Set() };

export function isTicked({ unticked, included }: Ticks, { path, doubtful }: Item): boolean {
  return doubtful ? included.has(path) : !unticked.has(path);
}

/**
 * The ticks after `chosen`, which are some of `all`, were ticked or unticked.
 *
 * The server leaves a path alone with all that lies in it, so the ticks follow that rule too.
 */
export function withTicks(ticks: Ticks, all: Item[], chosen: Item[], on: boolean): Ticks {
  const [unticked, included] = [new Set(ticks.unticked), new Set(ticks.included)];
  if (on) {
    chosen.filter(item => item.doubtful).forEach(item => included.add(item.path));
    withFolders(chosen).forEach(path => unticked.delete(path));
    return { unticked, included };
  }
  chosen.forEach(item => included.delete(item.path));
  const left = new Set(chosen.filter(item => !item.doubtful).map(item => item.path));
  for (const { path, doubtful } of all) {
    if (stepsTo(path).some(step => left.has(step))) {
      void (doubtful ? included.delete(path) : unticked.add(path));
    }
  }
  return { unticked, included };
}

/**
 * What to ask the server for. A folder in which nothing goes ahead is left out whole, since
 * otherwise a deleted one would come back empty.
 *
 * @param others Paths that have no tick, and go ahead.
 */
export function requestOf(ticks: Ticks, all: Item[], others: { path: string }[]) {
  const ticked = all.filter(item => isTicked(ticks, item));
  const also = new Set(ticked.filter(item => item.doubtful).map(item => item.path));
  const needed = withFolders([...ticked, ...others]);
  const without = new Set<string>();
  for (const item of all.filter(each => !isTicked(ticks, each))) {
    const steps = stepsTo(item.path);
    // A folder outside the project may also be one that holds the project.
    const outermost = (isOutside(item) ? [item.path] : steps).find(step => !needed.has(step));
    // To include a folder is to include all that is doubtful in it.
    if (outermost && (!item.doubtful || steps.some(step => also.has(step)))) {
      without.add(outermost);
    }
  }
  // A folded folder's files have no ticks of their own, and a later preview may fold a file away.
  const single = new Set(all.filter(item => !item.action?.folded).map(item => item.path));
  for (const path of ticks.unticked) {
    if (!single.has(path) && !stepsTo(path).some(step => without.has(step))) {
      without.add(path);
    }
  }
  return { also: [...also], without: [...without] };
}

/** A row of the tree: one item, or a folder of several. */
export interface Branch {
  path: string;
  /** The path, relative to the folder that lists this row. */
  name: string;
  /** The items that this row's tick stands for. */
  items: Item[];
  /** The item with this very path. */
  own?: Item;
}

/** One level of the tree, folders first. A folder with only one thing in it gets no row. */
export function branchesOf(items: Item[], folder = ''): Branch[] {
  const start = folder ? folder.length + 1 : 0;
  const byName = new Map<string, Item[]>();
  for (const item of items.filter(each => each.path !== folder)) {
    const slash = item.path.indexOf('/', start + 1); // An absolute path begins with one.
    const name = item.path.slice(start, slash < 0 ? undefined : slash);
    (byName.get(name) ?? byName.set(name, []).get(name))?.push(item);
  }
  const branches = [...byName.values()].map(inside => {
    const path = inside.reduce(sharedWith, inside[0]!.path);
    const own = inside.find(item => item.path === path);
    return { path, name: path.slice(start), items: inside, own };
  });
  const isFolder = ({ items, own }: Branch) => items.length > 1 || !!own?.action?.folded;
  return [...branches.filter(isFolder), ...branches.filter(branch => !isFolder(branch))];
}

/** The longest path that is, or holds, both. */
function sharedWith(shared: string, { path }: Item): string {
  while (path !== shared && !path.startsWith(`${shared}/`)) {
    shared = shared.slice(0, shared.lastIndexOf('/'));
  }
  return shared;
}

/** The folders that lead to a path, outermost first, and then the path. */
function stepsTo(path: string): string[] {
  const steps = [];
  for (let slash = path.indexOf('/', 1); slash >= 0; slash = path.indexOf('/', slash + 1)) {
    steps.push(path.slice(0, slash));
  }
  return [...steps, path];
}

function withFolders(entries: { path: string }[]): Set<string> {
  return new Set(entries.flatMap(entry => stepsTo(entry.path)));
}

/** Works out what a link, an image source or a path in an agent's words points at. */

export interface FileTarget {
  kind: 'file';
  /** Relative to the project. */
  path: string;
  /** Counted from 1. */
  line?: number;
  /** The id of a notebook's cell. */
  cell?: string;
}

export type Target = FileTarget | { kind: 'web'; url: string };

/** Where relative and absolute paths start: the session's folder and the project's own path. */
export interface Place {
  cwd: string;
  root: string | undefined;
  /** The path of a private copy, which stands for the project's. */
  copy?: string;
}

const LINE_SUFFIX = /(?::(\d+)(?:[:-]\d+)?|#L(\d+)(?:C\d+)?(?:-L?\d+(?:C\d+)?)?)$/;

/** A path as the project knows it, or null when it lies outside. */
function projectPath(path: string, { cwd, root, copy }: Place): string | null {
  let relative = `${cwd}/${path}`;
  if (path.startsWith('/')) {
    const tops = [copy, root].map(top => top?.replace(/\/?$/, '/'));
    const prefix = tops.find(top => top && `${path}/`.startsWith(top));
    if (!prefix) {
      return null;
    }
    relative = path.slice(prefix.length);
  }
  const parts: string[] = [];
  for (const part of relative.split('/')) {
    if (part === '..') {
      if (parts.pop() === undefined) {
        return null;
      }
    } else if (part && part !== '.') {
      parts.push(part);
    }
  }
  return parts.join('/');
}

/** Null for whatever must not be followed: scripts, unknown schemes, files outside the project. */
export function resolveTarget(href: string, place: Place): Target | null {
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    return URL.canParse(href) ? { kind: 'web', url: href } : null;
  }
  const suffix = LINE_SUFFIX.exec(href);
  const name = href
    .slice(0, suffix?.index)
    .replace(/^file:\/\//i, '')
    .replace(/#.*/, '');
  if (!name || /^([a-z][a-z\d+.-]*:|\/\/)/i.test(name)) {
    return null;
  }
  const path = projectPath(unescaped(name), place);
  const line = suffix ? Number(suffix[1] ?? suffix[2]) : undefined;
  const cell = /#cell-id=([\w~-]+)$/.exec(href)?.[1];
  return path === null ? null : { kind: 'file', path, line, cell };
}

/** Whether one of history's paths may be this open file, which a linked folder can lead to. */
export function mayBeAmong(paths: string[], open: string): boolean {
  const name = open.slice(open.lastIndexOf('/') + 1);
  return paths.some(path => path === name || path.endsWith(`/${name}`));
}

export function isImage(path: string): boolean {
  return /\.(png|jpe?g|gif|webp|svg|bmp|avif)$/i.test(path);
}

function unescaped(name: string): string {
  try {
    return decodeURIComponent(name);
  } catch {
    return name; // A percent sign that is simply part of the name.
  }
}

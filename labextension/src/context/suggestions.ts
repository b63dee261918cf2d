/** Finds what could complete the word at the cursor: paths and cells after `@`, commands after `/`. */
import type { Cell } from '@jupyterlab/cells';
import { PathExt } from '@jupyterlab/coreutils';

import type { Reference } from '../client/types';
import { countOf, namesIn } from '../documents/cells';
import { toCell } from '../documents/references';
import type { ChatServices } from '../panels/context';
import { ownCommands } from '../tasks/cancelCommand';
import type { Word } from './word';

export interface Suggestion {
  label: string;
  detail: string;
  /** What replaces the word. */
  text: string;
  reference?: () => Reference;
  /** Enough of the reference to choose an icon. */
  iconFrom?: Reference;
}

const MOST_CELLS = 8;

export function suggest(chat: ChatServices, { sign, query }: Word): Promise<Suggestion[]> {
  return sign === '/' ? commands(chat, query.toLowerCase()) : places(chat, query);
}

async function commands(chat: ChatServices, query: string): Promise<Suggestion[]> {
  const rank = (name: string) => name.toLowerCase().indexOf(query);
  const agents = await chat.client.api.get('/sessions/{session}/commands', { session: chat.id });
  return [...ownCommands(chat), ...agents.commands]
    .filter(({ name }) => rank(name) >= 0)
    .sort((a, b) => Math.sign(rank(a.name)) - Math.sign(rank(b.name)))
    .map(({ name, description, hint }) => ({
      label: `/${name}`,
      detail: hint ? `${hint} · ${description}` : description,
      text: `/${name}`
    }));
}

async function places(chat: ChatServices, query: string): Promise<Suggestion[]> {
  const cwd = chat.client.sessions.get().get(chat.id)?.cwd ?? '';
  const files = (await chat.client.api.get('/files', { query })).files.map(({ path, folder }) => {
    const iconFrom: Reference = { kind: folder ? 'folder' : 'file', path };
    return {
      label: PathExt.basename(path),
      detail: PathExt.dirname(path),
      text: `\`${PathExt.relative(`/${cwd}`, `/${path}`) || '.'}\``,
      reference: () => iconFrom,
      iconFrom
    };
  });
  const found = cells(chat, query.toLowerCase());
  return /^(cell)?\d+$|^cell$/i.test(query) ? [...found, ...files] : [...files, ...found];
}

/** Cells of the open notebooks: by a word in them, or as `@3` by their count or else their place. */
function cells({ pointers }: ChatServices, query: string): Suggestion[] {
  const numbered = /^(?:cell)?(\d*)$/.exec(query)?.[1];
  const found: Suggestion[] = [];
  for (const notebook of pointers.notebooks()) {
    const path = notebook.context.localPath;
    const names = namesIn(notebook.content);
    const counted = (cell: Cell) => Number(String(countOf(cell.model)) === numbered);
    const all = [...notebook.content.widgets.entries()];
    for (const [index, cell] of all.sort(([, a], [, b]) => counted(b) - counted(a))) {
      const lines = cell.model.sharedModel.getSource().trim().split('\n');
      const line =
        numbered === undefined
          ? lines.find(each => each.toLowerCase().includes(query))
          : (counted(cell) > 0 || String(index + 1).startsWith(numbered)) && lines[0];
      if (line) {
        found.push({
          label: names[index]!,
          detail: `${PathExt.basename(path)} · ${line.trim().slice(0, 200)}`,
          text: names[index]!,
          reference: () => toCell(notebook, notebook.content.widgets.indexOf(cell)),
          iconFrom: { kind: 'cell', path }
        });
      }
      if (found.length === MOST_CELLS) {
        return found;
      }
    }
  }
  return found;
}

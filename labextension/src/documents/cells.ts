/** Names and finds cells as people see them. A notebook shows execution counts, not positions. */
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import { type Notebook, NotebookPanel } from '@jupyterlab/notebook';
import type { Widget } from '@lumino/widgets';

import { Value } from '../client/value';
import { trans } from '../translation';
import { scrollToCell } from './scrolling';

const LONGEST_QUOTE = 32;
const RENAME_EVERY_MS = 200;

/** A cell as it was when someone spoke of it. */
export interface CellPlace {
  id?: string | null;
  /** Counted from 1. */
  number?: number | null;
}

/** Name a cell by its first line, as the server does. */
export function nameByText(source: string): string {
  const line = [...(/^[#\s]*(.{0,200})/u.exec(source)?.[1] ?? '').trimEnd()];
  const cut = line.length > LONGEST_QUOTE;
  const quote = cut
    ? `${line
        .slice(0, LONGEST_QUOTE - 1)
        .join('')
        .trimEnd()}…`
    : line.join('');
  return quote ? trans.__('cell “%1”', quote) : trans.__('an empty cell');
}

export function countOf(cell: ICellModel): number | null {
  return cell.type === 'code' ? (cell as ICodeCellModel).executionCount : null;
}

/** Name each cell by its execution count, or by its text if the count is missing or not unique. */
export function namesIn(notebook: Notebook): string[] {
  const cells = notebook.widgets.map(({ model }) => ({ model, count: countOf(model) }));
  const uses = new Map<number | null, number>();
  cells.forEach(({ count }) => uses.set(count, (uses.get(count) ?? 0) + 1));
  return cells.map(({ model, count }) =>
    count && uses.get(count) === 1
      ? trans.__('cell [%1]', count)
      : nameByText(model.sharedModel.getSource())
  );
}

/** Where the cell is now, or -1. The number serves only where there is no lasting id. */
function indexIn(notebook: Notebook, ids: string[], { id, number }: CellPlace): number {
  const index = ids.indexOf(id ?? '');
  const lasting = id && (notebook.model?.nbformatMinor ?? 0) >= 5;
  return index < 0 && !lasting && number && number <= ids.length ? number - 1 : index;
}

function idsIn(notebook: Notebook): string[] {
  return notebook.widgets.map(({ model }) => model.id);
}

/** Scrolls to the cell and makes it the current one. False if the cell has gone. */
export async function showCell(notebook: Notebook, place: CellPlace): Promise<boolean> {
  const index = indexIn(notebook, idsIn(notebook), place);
  if (index >= 0) {
    notebook.deselectAll();
    notebook.activeCellIndex = index;
    await scrollToCell(notebook, index);
  }
  return index >= 0;
}

/** What the cells of the open notebooks are called at present. */
export class OpenCells {
  /** A counter that rises when a name may have changed. */
  readonly revision = new Value(0);

  private readonly panels = new Map<NotebookPanel, { ids: string[]; names: string[] } | null>();
  private timer = 0;

  follow(document: Widget): void {
    if (document instanceof NotebookPanel && !this.panels.has(document)) {
      this.panels.set(document, null);
      document.context.model.sharedModel.changed.connect(this.renameSoon, document);
      document.context.model.contentChanged.connect(this.renameSoon, document);
      document.disposed.connect(() => this.panels.delete(document) && this.renameSoon());
      void document.context.ready.then(this.renameSoon);
    }
  }

  /** Undefined when the notebook is closed, or has no such cell. */
  nameOf(path: string, place: CellPlace): string | undefined {
    const panel = [...this.panels.keys()].find(({ context }) => context.localPath === path);
    if (!panel?.context.isReady) {
      return undefined;
    }
    const { content } = panel;
    const known = this.panels.get(panel) ?? {
      ids: idsIn(content),
      names: namesIn(content)
    };
    this.panels.set(panel, known);
    return known.names[indexIn(content, known.ids, place)];
  }

  private readonly renameSoon = (): void => {
    this.timer ||= window.setTimeout(() => {
      this.timer = 0;
      this.panels.forEach((_, panel) => this.panels.set(panel, null));
      this.revision.set(this.revision.get() + 1);
    }, RENAME_EVERY_MS);
  };
}

/**
 * Keeps a cell that the server removes while it is being typed in here.
 *
 * Keys that reach a removed cell vanish, and only this tab still has them. The server removes a
 * cell to delete it, to move it or to change its type, and notes each time which edits it had received.
 */
import type { ISharedCell, YNotebook } from '@jupyter/ydoc';
import { Notification } from '@jupyterlab/apputils';
import type { CodeEditor } from '@jupyterlab/codeeditor';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { Notebook } from '@jupyterlab/notebook';

import { trans } from '../translation';

/** For so long after a key, its typist is taken to be typing still. */
export const TYPING_MS = 3000;
/** An array of the server's notes in the shared notebook, each a `Removal` as JSON. */
const REMOVALS = 'agents:removals';

interface Removal {
  /** How many updates of each tab the server had. */
  heard?: Record<string, number>;
  /** The removed cells as the server had them, by id. */
  sources?: Record<string, unknown>;
}

/** A cell that has been typed in here, as it was before the latest update from the server. */
interface Typed {
  /** How many updates this tab had made at its last key there. */
  clock: number;
  source: string;
  rest: ReturnType<typeof restOf>;
}

export function keepTypedCells({ content: notebook, context, disposed }: IDocumentWidget): void {
  if (!(notebook instanceof Notebook && context.model.collaborative)) {
    return;
  }
  const shared = context.model.sharedModel as YNotebook;
  const { ydoc } = shared;
  const [cells, removals] = [ydoc.getArray('cells'), ydoc.getArray(REMOVALS)];
  const typed = new Map<string, Typed>();
  let order: string[] = [];
  let cursor: { id: string; at: CodeEditor.IPosition } | undefined;
  let typedAt = -Infinity;

  const onEdit: Parameters<typeof cells.observeDeep>[0] = (events, { local, afterState }) => {
    for (const { path } of local ? events : []) {
      const cell = path[1] === 'source' && shared.cells[path[0] as number];
      if (cell) {
        const clock = afterState.get(ydoc.clientID) ?? 0;
        typed.set(cell.id, { clock, source: cell.source, rest: restOf(cell) });
        typedAt = performance.now();
      }
    }
  };

  // Afterwards a removed cell is empty, and its editor gone.
  const beforeUpdate = ({ local }: { local: boolean }): void => {
    if (local) {
      return;
    }
    order = typed.size > 0 ? shared.cells.map(cell => cell.id) : [];
    for (const [id, cell] of typed) {
      cell.source = shared.cells[order.indexOf(id)]?.source ?? cell.source;
    }
    const { editor, model } = notebook.activeCell ?? {};
    cursor =
      model && editor?.hasFocus() ? { id: model.id, at: editor.getCursorPosition() } : undefined;
  };

  const onRemoval: Parameters<typeof removals.observe>[0] = ({ delta }) => {
    const notes = delta.flatMap(({ insert }) => (insert ?? []) as unknown[]).map(parse);
    const [before, was] = [order, cursor];
    const removed = new Map<string, Removal>();
    for (const id of [...typed.keys(), ...(was ? [was.id] : [])]) {
      const note = notes.find(each => typeof each?.sources?.[id] === 'string');
      if (note) {
        removed.set(id, note);
      }
    }
    // The notebook has yet to hear of the removal, and no key comes before a microtask.
    queueMicrotask(() => {
      for (const [id, { heard, sources }] of removed) {
        const [cell, at] = [typed.get(id), was?.id === id && was.at];
        typed.delete(id);
        const unheard = cell && cell.clock > (heard?.[ydoc.clientID] ?? 0);
        const typing = at && performance.now() - typedAt < TYPING_MS;
        const above = before.slice(0, before.indexOf(id));
        const successor =
          cell && before.includes(id) && (unheard || typing)
            ? putBack(shared, id, cell, sources![id] as string, above)
            : shared.cells.find(other => other.id === id);
        if (at && successor) {
          void resumeTyping(notebook, successor, at);
        } else if (at && document.activeElement instanceof HTMLElement) {
          document.activeElement.blur(); // JupyterLab has put the cursor into the cell above.
        }
      }
    });
  };

  // Someone who clicks Reject or Undo has stopped typing.
  const onClick = () => (typedAt = -Infinity);

  cells.observeDeep(onEdit);
  removals.observe(onRemoval);
  ydoc.on('beforeTransaction', beforeUpdate);
  document.addEventListener('mousedown', onClick, { capture: true });
  disposed.connect(() => {
    cells.unobserveDeep(onEdit);
    removals.unobserve(onRemoval);
    ydoc.off('beforeTransaction', beforeUpdate);
    document.removeEventListener('mousedown', onClick, { capture: true });
  });
}

/** What a cell is beside its source. Its outputs are too large to copy at every key. */
function restOf(cell: ISharedCell) {
  const attachments = 'getAttachments' in cell ? cell.getAttachments() : undefined;
  return { cell_type: cell.cell_type, metadata: cell.getMetadata(), attachments };
}

/** Any collaborator's browser can write the shared notebook, so a note may be anything. */
function parse(note: unknown): Removal | null {
  try {
    return JSON.parse(note as string) as Removal | null;
  } catch {
    return null;
  }
}

/**
 * Makes the cell again, or carries the typing over to the cell that has replaced it.
 *
 * @param known The cell's source as the server had it.
 * @param above The ids of the cells that were above it.
 */
async function putBack(
  shared: YNotebook,
  id: string,
  { source, rest }: Typed,
  known: string,
  above: string[]
): Promise<ISharedCell> {
  const ids = shared.cells.map(cell => cell.id);
  const successor = shared.cells[ids.indexOf(id)];
  if (!successor) {
    const index = ids.findLastIndex(other => above.includes(other)) + 1;
    const cell = shared.insertCell(index, { ...rest, id, source });
    const message = trans.__('A cell was deleted as you typed in it, so it has been kept.');
    Notification.info(message, { autoClose: 8000 });
    return cell;
  }
  if (source !== known) {
    const { rebase } = await import('../common/rebase');
    successor.setSource(rebase(known, source, successor.source));
  }
  return successor;
}

/** Puts the cursor back. Until the cell's new editor is drawn, a hidden field collects the keys. */
async function resumeTyping(
  notebook: Notebook,
  successor: ISharedCell | Promise<ISharedCell>,
  at: CodeEditor.IPosition
): Promise<void> {
  const field = document.body.appendChild(document.createElement('textarea'));
  field.style.cssText = 'position: fixed; top: 0; opacity: 0; pointer-events: none';
  field.focus();
  try {
    const cell = await successor;
    const place = () => notebook.widgets.findIndex(({ model }) => model.sharedModel === cell);
    await notebook.scrollToItem(place()).catch(() => undefined);
    const widget = notebook.widgets[place()];
    await widget?.ready;
    const editor = widget?.editor;
    if (!editor) {
      return;
    }
    const line = Math.min(at.line, editor.lineCount - 1);
    const position = { line, column: Math.min(at.column, editor.getLine(line)?.length ?? 0) };
    if (document.activeElement === field) {
      notebook.activeCellIndex = place();
      notebook.mode = 'edit';
      await new Promise(requestAnimationFrame); // A Markdown cell shows its editor in a frame.
    }
    editor.setCursorPosition(position);
    editor.replaceSelection?.(field.value);
    if (document.activeElement === field) {
      editor.focus();
    }
  } finally {
    field.remove();
  }
}

/** Keeps a reader's place in a document across a reload from disk, or as cells change height. */
import type { CodeEditor } from '@jupyterlab/codeeditor';
import { DocumentWidget } from '@jupyterlab/docregistry';
import { FileEditor } from '@jupyterlab/fileeditor';
import { Notebook } from '@jupyterlab/notebook';
import type { Widget } from '@lumino/widgets';

import { reserveFocus } from '../keyboard/reserve';

/** Note the scroll and the cursor. The returned function puts them back. */
export function keepPosition(widget: Widget): () => void {
  const content: unknown = widget instanceof DocumentWidget ? widget.content : null;
  if (content instanceof Notebook) {
    return keepNotebook(content);
  }
  if (content instanceof FileEditor) {
    const cursor = keepCursor(content.editor);
    const scroll = keepScroll(content.node.querySelector('.cm-scroller'));
    return () => {
      cursor(content.editor);
      scroll();
    };
  }
  return () => undefined;
}

function keepNotebook(notebook: Notebook): () => void {
  const { activeCell, activeCellIndex, mode } = notebook;
  const id = activeCell?.model.id;
  const [focused, mayFocus] = [notebook.node.contains(document.activeElement), reserveFocus()];
  const cursor = activeCell?.editor && keepCursor(activeCell.editor);
  const scroll = keepScroll(notebook.outerNode, keepCellInPlace(notebook));
  return () => {
    const moved = notebook.widgets.findIndex(cell => cell.model.id === id);
    notebook.activeCellIndex = moved < 0 ? activeCellIndex : moved;
    const cell = notebook.activeCell;
    scroll();
    void cell?.ready.then(() => {
      if (cell.editor) {
        cursor?.(cell.editor);
      }
      if (focused && mayFocus()) {
        notebook.mode = mode;
        notebook.activate();
      }
      scroll();
    });
  };
}

/**
 * Note where the active cell is on screen, or else the first cell in view. The returned function
 * scrolls it back there, whatever has become of the cells above it.
 */
export function keepCellInPlace(notebook: Notebook): () => void {
  const { outerNode, activeCell, widgets } = notebook;
  const view = outerNode.getBoundingClientRect();
  const inView = ({ node }: Widget) => {
    const { top, bottom } = node.getBoundingClientRect();
    return bottom > view.top && top < view.bottom;
  };
  const anchor = activeCell && inView(activeCell) ? activeCell : widgets.find(inView);
  if (!anchor || outerNode.scrollTop === 0) {
    return () => undefined;
  }
  const offsetOf = ({ node }: Widget) =>
    node.getBoundingClientRect().top - outerNode.getBoundingClientRect().top;
  const [id, index, offset] = [anchor.model.id, widgets.indexOf(anchor), offsetOf(anchor)];
  return () => {
    const cell = notebook.widgets.find(each => each.model.id === id) ?? notebook.widgets[index];
    if (cell?.node.offsetParent) {
      outerNode.scrollTop += offsetOf(cell) - offset;
    }
  };
}

function keepCursor(from: CodeEditor.IEditor): (editor: CodeEditor.IEditor) => void {
  const selections = from.getSelections();
  return editor => {
    const within = ({ line, column }: CodeEditor.IPosition): CodeEditor.IPosition => {
      const row = Math.min(line, editor.lineCount - 1);
      return { line: row, column: Math.min(column, editor.getLine(row)?.length ?? 0) };
    };
    editor.setSelections(selections.map(s => ({ start: within(s.start), end: within(s.end) })));
  };
}

function keepScroll(node: Element | null, correct?: () => void): () => void {
  const position = { top: node?.scrollTop, left: node?.scrollLeft };
  const scroll = () => {
    node?.scrollTo(position);
    correct?.();
  };
  return () => {
    scroll();
    // Editors measure their new content in the next frame, and may move as they do.
    requestAnimationFrame(scroll);
  };
}

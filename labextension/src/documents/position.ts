/** Keeps a reader's place in a document across a reload from disk. */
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
  const scroll = keepScroll(notebook.outerNode);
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

function keepScroll(node: Element | null): () => void {
  const position = { top: node?.scrollTop, left: node?.scrollLeft };
  return () => {
    node?.scrollTo(position);
    // Editors measure their new content in the next frame, and may move as they do.
    requestAnimationFrame(() => node?.scrollTo(position));
  };
}

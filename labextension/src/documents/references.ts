/** Describes what a person is looking at, as references for a prompt. */
import type { ICellModel, ICodeCellModel } from '@jupyterlab/cells';
import type { CodeEditor } from '@jupyterlab/codeeditor';
import { PathExt } from '@jupyterlab/coreutils';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { FileEditor } from '@jupyterlab/fileeditor';
import type { IError } from '@jupyterlab/nbformat';
import { NotebookPanel } from '@jupyterlab/notebook';

import type { Reference } from '../client/types';
import { trans } from '../translation';
import { nameByText } from './cells';

/** The server takes 32,000 characters of each text. */
const HALF_QUOTED = 15_900;
// eslint-disable-next-line no-control-regex
const COLOURS = /\x1b\[[0-9;]*m/g;
const HALF_A_PAIR = /\p{Surrogate}/gu;

function quoted(text: string): string {
  const long = text.length > 2 * HALF_QUOTED;
  const kept = long ? `${text.slice(0, HALF_QUOTED)}\n[…]\n${text.slice(-HALF_QUOTED)}` : text;
  return kept.replace(HALF_A_PAIR, '');
}

/** The traceback of a cell that failed. Being interrupted is not failing. */
export function errorOf(cell: ICellModel): string | undefined {
  const outputs = cell.type === 'code' ? (cell as ICodeCellModel).outputs : undefined;
  for (let at = (outputs?.length ?? 0) - 1; outputs && at >= 0; at--) {
    if (outputs.get(at).type === 'error') {
      const { ename, evalue, traceback } = outputs.get(at).toJSON() as IError;
      const lines = Array.isArray(traceback) && traceback.length ? traceback : [ename, evalue];
      return ename === 'KeyboardInterrupt' ? undefined : lines.join('\n').replace(COLOURS, '');
    }
  }
  return undefined;
}

export function toCell({ context, content }: NotebookPanel, index: number): Reference {
  const [path, cell] = [context.localPath, content.widgets[index]?.model];
  if (!cell) {
    return { kind: 'file', path };
  }
  // In older formats a cell's id is made up by this browser, and is not in the file.
  const saved = context.model.nbformatMinor >= 5 && /^[\w-]{1,64}$/.test(cell.id);
  const error = errorOf(cell);
  return {
    kind: 'cell',
    path,
    cell: index + 1,
    cell_id: saved ? cell.id : undefined,
    text: quoted(cell.sharedModel.getSource()),
    error: error && quoted(error)
  };
}

function toSelection(editor: CodeEditor.IEditor | null | undefined, within: Reference): Reference {
  const range = editor?.getSelection();
  if (!editor || !range) {
    return within;
  }
  const [anchor, head] = [editor.getOffsetAt(range.start), editor.getOffsetAt(range.end)];
  const [from, to] = [Math.min(anchor, head), Math.max(anchor, head)];
  const text = from === to ? '' : quoted(editor.model.sharedModel.getSource().slice(from, to));
  const line = (offset: number) => (editor.getPositionAt(offset)?.line ?? 0) + 1;
  return text.trim()
    ? { ...within, kind: 'selection', text, first_line: line(from), last_line: line(to - 1) }
    : within;
}

/** The narrowest thing that the person has picked out: a selection, a cell, or the file. */
export function toDocument(document: IDocumentWidget): Reference {
  const file: Reference = { kind: 'file', path: document.context.localPath };
  if (document instanceof NotebookPanel) {
    const cell = toCell(document, document.content.activeCellIndex);
    return cell.text ? toSelection(document.content.activeCell?.editor, cell) : file;
  }
  const { content } = document;
  return content instanceof FileEditor ? toSelection(content.editor, file) : file;
}

/** A key that is equal for two references to one place, whatever is written there by now. */
export function placeOf({ path, cell, first_line, last_line }: Reference): string {
  return JSON.stringify([path, cell, first_line, last_line]);
}

/** The file's name, and which part of it. `shown` is what an open notebook calls the cell. */
export function labelOf(reference: Reference, shown: string | undefined): [string, string] {
  const { kind, path, cell, text, first_line: first, last_line: last = first, error } = reference;
  const parts = [
    cell && (shown ?? (kind === 'cell' && text ? nameByText(text) : trans.__('a cell'))),
    first && (first === last ? trans.__('line %1', first) : trans.__('lines %1–%2', first, last)),
    error && trans.__('error')
  ];
  return [PathExt.basename(path) || '/', parts.filter(Boolean).join(', ')];
}

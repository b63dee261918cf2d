/** Finds and opens the project's files for the panels. */
import { EditorView } from '@codemirror/view';
import { Notification } from '@jupyterlab/apputils';
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import { PathExt } from '@jupyterlab/coreutils';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import { FileEditor } from '@jupyterlab/fileeditor';
import { NotebookPanel } from '@jupyterlab/notebook';
import type { Contents } from '@jupyterlab/services';
import type { CommandRegistry } from '@lumino/commands';

import { reserveFocus } from '../keyboard/reserve';
import { trans } from '../translation';
import { type CellPlace, OpenCells, showCell } from './cells';

export const COPIES = '@copies';

export class ProjectFiles {
  constructor(
    private readonly documents: IDocumentManager,
    private readonly commands: CommandRegistry,
    readonly cells = new OpenCells(),
    private readonly listings = new Map<string, Promise<Map<string, string>>>(),
    private readonly prefix = ''
  ) {}

  /** The same, for the files of a session with this `files_at`, which may be a private copy's. */
  at(prefix = ''): ProjectFiles {
    const { documents, commands, cells, listings } = this;
    return prefix === this.prefix
      ? this
      : new ProjectFiles(documents, commands, cells, listings, prefix);
  }

  /** The path by which Jupyter knows the file. */
  located(path: string): string {
    return this.prefix && !path.startsWith(`${COPIES}/`) ? PathExt.join(this.prefix, path) : path;
  }

  /** Open a file, at a line (counted from 1) or a cell if one is given, or show a folder. */
  async open(given: string, line?: number, cell?: CellPlace): Promise<void> {
    const path = this.located(given);
    const mayFocus = reserveFocus();
    const { type } = await this.documents.services.contents.get(path, { content: false });
    if (type === 'directory') {
      await this.commands.execute('filebrowser:go-to-path', { path });
      return;
    }
    // A line of a CSV or JSON file means its text, not its viewer. A notebook has no lines.
    const atLine = line !== undefined && type !== 'notebook';
    const factory = atLine ? 'Editor' : 'default';
    const widget = this.documents.openOrReveal(path, factory, undefined, { activate: mayFocus() });
    if (cell && widget instanceof NotebookPanel) {
      await Promise.all([widget.context.ready, widget.revealed]);
      if (!(await showCell(widget.content, cell))) {
        const message = trans.__('That cell is no longer in %1.', path);
        Notification.info(message, { autoClose: 5000 });
      }
    } else if (atLine && widget?.content instanceof FileEditor) {
      await Promise.all([widget.context.ready, widget.revealed]);
      const { editor } = widget.content;
      const position = { line: Math.max(Math.min(line, editor.lineCount), 1) - 1, column: 0 };
      editor.setCursorPosition(position);
      if (editor instanceof CodeMirrorEditor) {
        const effects = EditorView.scrollIntoView(editor.getOffsetAt(position), { y: 'center' });
        editor.editor.dispatch({ effects });
      }
      if (mayFocus()) {
        editor.focus();
      }
    }
  }

  /** Where the browser can read a file. The address is new each time, so no old copy is shown. */
  async url(path: string): Promise<string> {
    const address = await this.documents.services.contents.getDownloadUrl(this.located(path));
    const url = new URL(address, window.location.href);
    url.searchParams.set('at', String(Date.now()));
    return url.href;
  }

  /** Whether a file or folder exists. Each folder is listed once, however many paths are asked. */
  async exists(path: string): Promise<boolean> {
    return (await this.typeOf(this.located(path))) !== undefined;
  }

  /** Forget the listings, because files have changed. */
  forget(): void {
    this.listings.clear();
  }

  private async typeOf(path: string): Promise<string | undefined> {
    if (path === '' || path === this.prefix) {
      return 'directory';
    }
    const folder = PathExt.dirname(path);
    if ((await this.typeOf(folder)) !== 'directory') {
      return undefined;
    }
    const listing = this.listings.get(folder) ?? this.list(folder);
    this.listings.set(folder, listing);
    return (await listing).get(PathExt.basename(path));
  }

  private async list(folder: string): Promise<Map<string, string>> {
    const model = await this.documents.services.contents.get(folder).catch(() => null);
    const entries = (model?.content ?? []) as Contents.IModel[];
    return new Map(entries.map(entry => [entry.name, entry.type]));
  }
}

/** Shows the place where an agent last edited. */
import { EditorView } from '@codemirror/view';
import type { ILabShell } from '@jupyterlab/application';
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import { FileEditor } from '@jupyterlab/fileeditor';
import { Notebook } from '@jupyterlab/notebook';

import type { EditPlace } from '../client/types';
import { tabBarOf } from '../common/tabBar';
import { scrollToCell } from '../documents/scrolling';

/** The cursor goes to the edit too if `mayFocus` allows. Otherwise the focus stays where it is. */
export async function reveal(
  documents: IDocumentManager,
  shell: ILabShell | null,
  { path, at }: EditPlace,
  mayFocus: () => boolean
): Promise<void> {
  const factory = path.endsWith('.ipynb') ? 'default' : 'Editor';
  const document = documents.openOrReveal(path, factory, undefined, { activate: mayFocus() });
  if (!document) {
    return;
  }
  const tabs = shell && tabBarOf(document);
  if (tabs && !tabs.currentTitle?.owner.hasClass('jp-Agents-panel')) {
    tabs.currentTitle = document.title;
  }
  await Promise.all([document.context.ready, document.revealed]);
  const { content } = document;
  if (content instanceof Notebook) {
    const index = Math.min(at, content.widgets.length - 1);
    await scrollToCell(content, index);
    await content.widgets[index]?.ready;
    if (mayFocus()) {
      content.activeCellIndex = index;
      content.deselectAll();
      content.mode = 'edit';
      content.activeCell?.editor?.focus();
    }
  } else if (content instanceof FileEditor && content.editor instanceof CodeMirrorEditor) {
    const view = content.editor.editor;
    const { from } = view.state.doc.line(Math.min(at + 1, view.state.doc.lines));
    const effects = EditorView.scrollIntoView(from, { y: 'center' });
    view.dispatch({ effects, selection: mayFocus() ? { anchor: from } : undefined });
    if (mayFocus()) {
      view.focus();
    }
  }
}

/** The file that a command is meant for: the one named, clicked on, or open. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import type { IFileBrowserFactory } from '@jupyterlab/filebrowser';

/** A context menu's item says where it is `from`: the file browser, or a tab. */
export function pointedAt(
  app: JupyterFrontEnd,
  documents: IDocumentManager,
  browsers: IFileBrowserFactory | null
) {
  return ({ path, from }: { path?: string; from?: string }): string | undefined => {
    let widget = app.shell.currentWidget;
    if (from === 'browser') {
      path = [...(browsers?.tracker.currentWidget?.selectedItems() ?? [])][0]?.path;
      widget = null;
    } else if (from === 'tab') {
      const id = app.contextMenuHitTest(node => !!node.dataset.id)?.dataset.id;
      widget = [...app.shell.widgets('main')].find(each => each.id === id) ?? null;
    }
    path ??= widget ? documents.contextForWidget(widget)?.path : undefined;
    return path && documents.services.contents.localPath(path);
  };
}

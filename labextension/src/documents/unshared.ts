/** Tells the server whether a turn must wait for this browser to save. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager, IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { Widget } from '@lumino/widgets';

import type { Socket } from '../client/socket';

/**
 * Reports whether any document without collaboration is open here. Merely being open counts,
 * because a report sent at the first key could reach the server after a turn has begun.
 */
export function reportUnsharedDocuments(
  socket: Socket,
  shell: JupyterFrontEnd.IShell,
  documents: IDocumentManager,
  opener: IDocumentWidgetOpener
): void {
  const unshared = new Set<Widget>();
  let reported: boolean | undefined;
  const report = () => {
    if (reported !== unshared.size > 0) {
      reported = unshared.size > 0;
      socket.send({ holds: reported });
    }
  };
  const note = (widget: Widget) => {
    const context = documents.contextForWidget(widget);
    // The server saves a collaborative document itself.
    if (context && !context.model.collaborative && !unshared.has(widget)) {
      unshared.add(widget);
      widget.disposed.connect(() => {
        unshared.delete(widget);
        report();
      });
    }
  };
  const recount = () => {
    [...shell.widgets('main')].forEach(note);
    report();
  };
  opener.opened.connect((_, widget) => {
    note(widget);
    report();
  });
  shell.currentChanged?.connect(recount); // Another extension's opener may not announce.
  socket.state.changed.connect(() => {
    reported = undefined;
    recount();
  });
  recount();
}

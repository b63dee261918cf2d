/** Tells the server whether a turn must wait for this browser to save. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager, IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { Widget } from '@lumino/widgets';

import type { Socket } from '../client/socket';

/** What is open counts, typed in or not: that news is ahead of any key, which a key's own is not. */
export function tellOfHeld(
  socket: Socket,
  shell: JupyterFrontEnd.IShell,
  documents: IDocumentManager,
  opener: IDocumentWidgetOpener
): void {
  const held = new Set<Widget>();
  let told: boolean | undefined;
  const tell = () => {
    if (told !== held.size > 0) {
      told = held.size > 0;
      socket.send({ holds: told });
    }
  };
  const note = (widget: Widget) => {
    const context = documents.contextForWidget(widget);
    // The server saves a collaborative document itself.
    if (context && !context.model.collaborative && !held.has(widget)) {
      held.add(widget);
      widget.disposed.connect(() => {
        held.delete(widget);
        tell();
      });
    }
  };
  const review = () => {
    [...shell.widgets('main')].forEach(note);
    tell();
  };
  opener.opened.connect((_, widget) => {
    note(widget);
    tell();
  });
  shell.currentChanged?.connect(review); // Another extension's opener may not announce.
  socket.state.changed.connect(() => {
    told = undefined;
    review();
  });
  review();
}

/** A JupyterLab dialog whose body has live controls of its own. */
import { Dialog } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import type { Widget } from '@lumino/widgets';
import type React from 'react';

/** JupyterLab's own would restyle and move the nodes that React holds. */
class PlainRenderer extends Dialog.Renderer {
  override createBody(body: Widget): Widget {
    body.addClass('jp-Dialog-body');
    return body;
  }
}

export class LiveDialog extends Dialog<void> {
  /** Runs in place of closing when the accepting button is pressed. */
  onAccept: (() => void) | null = null;

  constructor(title: string, body: React.JSX.Element, buttons: Dialog.IButton[]) {
    super({ title, body: ReactWidget.create(body), buttons, renderer: new PlainRenderer() });
  }

  override handleEvent(event: Event): void {
    const own = event.target instanceof Element && event.target.matches('.jp-Dialog-body button');
    const pressing = own && event instanceof KeyboardEvent && event.key === 'Enter';
    // At each input, the dialog would enable its accepting button again.
    if (!pressing && event.type !== 'input') {
      super.handleEvent(event);
    }
  }

  /** Cancel comes first among the buttons. */
  override resolve(index?: number): void {
    if (this.onAccept && index !== 0) {
      this.onAccept();
    } else {
      super.resolve(index);
    }
  }
}

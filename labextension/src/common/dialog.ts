/** Dialogs: a question before something drastic, and one whose body has live controls. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import { ReactWidget } from '@jupyterlab/ui-components';
import { Panel, type Widget } from '@lumino/widgets';
import type React from 'react';

/** Resolves to whether the person has pressed `accept`. Enter presses `cancel`. */
export async function agrees(
  title: string,
  body: React.JSX.Element | string,
  accept: string,
  cancel?: string
): Promise<boolean> {
  const buttons = [Dialog.cancelButton({ label: cancel }), Dialog.warnButton({ label: accept })];
  return (await showDialog({ title, body, buttons, defaultButton: 0 })).button.accept;
}

/** JupyterLab's own renderer would restyle and move the nodes that React holds. */
class PlainRenderer extends Dialog.Renderer {
  override createBody(body: Widget): Widget {
    body.addClass('jp-Dialog-body');
    return body;
  }
}

export class LiveDialog extends Dialog<void> {
  private onAccept: (() => void) | null = null;

  constructor(title: string, content: React.JSX.Element, buttons: Dialog.IButton[]) {
    // With a bare React body, the dialog would take the focus whenever the page is next idle.
    const body = new Panel();
    body.addWidget(ReactWidget.create(content));
    super({ title, body, buttons, renderer: new PlainRenderer() });
  }

  /** Has the accepting button run `accept` in place of closing. Null disables the button. */
  offer(accept: (() => void) | null): void {
    this.onAccept = () => accept?.();
    this.node.querySelector('.jp-mod-accept')?.toggleAttribute('disabled', !accept);
  }

  override handleEvent(event: Event): void {
    const inBody = (selector: string) =>
      event.target instanceof Element && event.target.matches(`.jp-Dialog-body ${selector}`);
    const enter = event instanceof KeyboardEvent && event.key === 'Enter';
    // A stray click must not throw away what was typed, or a sign-in that is under way.
    const stray = event.type === 'click' && event.target === this.node;
    if (event.type === 'contextmenu' && inBody('*')) {
      event.stopPropagation(); // The browser's own menu has Paste.
    } else if (!(enter && inBody(':is(button, form *)')) && !stray && event.type !== 'input') {
      super.handleEvent(event); // At each input, Dialog would enable its accepting button again.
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

/** Closes jupyter-collaboration's question about a slow document once the document has loaded. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { Dialog } from '@jupyterlab/apputils';
import type { IDocumentManager, IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import type { ITranslator } from '@jupyterlab/translation';

/** Only this text identifies the dialog. If the text changes upstream, the dialog just stays open. */
const QUESTION = 'The document is taking some time to load. What would you like to do?';
const CONTINUE_WAITING = 1;

export function stopAskingOnceLoaded(
  shell: JupyterFrontEnd.IShell,
  documents: IDocumentManager,
  opener: IDocumentWidgetOpener,
  translator: ITranslator
): void {
  const question = translator.load('jupyter_collaboration').__(QUESTION);
  const review = () => {
    // A dialog does not name its document, and one that is closed in the queue cancels the load.
    const contexts = [...shell.widgets('main')].map(widget => documents.contextForWidget(widget));
    if (contexts.every(context => !context || context.isReady)) {
      Dialog.tracker
        .filter(dialog => dialog.node.querySelector('.jp-Dialog-body')?.textContent === question)
        .forEach(dialog => dialog.resolve(CONTINUE_WAITING));
    }
  };
  opener.opened.connect((_, { context }) => void context.ready.then(review, () => undefined));
}

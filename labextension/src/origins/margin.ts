/** Keeps the authors in the margin of one open editor or notebook current. */
import { Notification } from '@jupyterlab/apputils';
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import type { DocumentWidget } from '@jupyterlab/docregistry';
import type { FileEditor } from '@jupyterlab/fileeditor';
import { Notebook } from '@jupyterlab/notebook';
import { Throttler } from '@lumino/polling';
import { Signal } from '@lumino/signaling';

import type { News, Span } from '../client/types';
import type { Services } from '../common/services';
import { mayBeAmong } from '../documents/paths';
import { trans } from '../translation';
import { createLabel, reviewTurn } from './label';
import { drawCells, drawLines } from './marginDrawing';

const AT_MOST_EVERY_MS = 1000;

type Document = DocumentWidget<Notebook | FileEditor>;

async function spansOf({ context }: Document, { client }: Services): Promise<Span[]> {
  await context.ready;
  return (await client.api.get('/history/blame', { path: context.localPath, typed: true })).spans;
}

export class Margin {
  private asked = 0;
  private readonly loader = new Throttler(
    // A notebook may be broken for a moment. The margin then stays as it is.
    () => void this.load().catch(() => undefined),
    { limit: AT_MOST_EVERY_MS, edge: 'trailing' }
  );

  constructor(
    private readonly document: Document,
    private readonly services: Services
  ) {
    const { context } = document;
    const refresh = () => void this.loader.invoke().catch(() => undefined);
    const onNews = (_: unknown, news: News): void => {
      if (news.type === 'files' && (news.all || mayBeAmong(news.paths, context.localPath))) {
        refresh();
      }
    };
    services.client.socket.news.connect(onNews, this);
    context.fileChanged.connect(refresh, this);
    context.pathChanged.connect(refresh, this);
    context.model.contentChanged.connect(refresh, this);
    document.disposed.connect(() => this.dispose(), this);
  }

  async load(): Promise<void> {
    const mine = ++this.asked;
    const spans = await spansOf(this.document, this.services);
    const { model } = this.document.context;
    // The server cannot count the lines of an unshared document with unsaved edits.
    const apart = model.dirty && !model.collaborative && mine > 1;
    if (mine === this.asked && !apart) {
      this.draw(spans);
    }
  }

  dispose(): void {
    this.asked++;
    this.loader.dispose();
    Signal.disconnectReceiver(this);
    this.draw(null);
  }

  private draw(spans: Span[] | null): void {
    const { content, context, isDisposed } = this.document;
    const label = (span: Span) => createLabel(span, context.localPath, this.services);
    if (isDisposed) {
      return;
    }
    if (content instanceof Notebook) {
      drawCells(content, spans, label);
    } else if (content.editor instanceof CodeMirrorEditor) {
      drawLines(content.editor.editor, spans, label);
    }
  }
}

/** What a click in the margin does, for the keyboard. */
export async function reviewAtCursor(document: Document, services: Services): Promise<void> {
  const { content, context } = document;
  const inNotebook = content instanceof Notebook;
  const editor = inNotebook ? content.activeCell?.editor : content.editor;
  const line = (editor?.getCursorPosition().line ?? 0) + 1;
  const spans = (await spansOf(document, services)).filter(
    span => !inNotebook || span.number === content.activeCellIndex + 1
  );
  const atLine = spans.find(span => span.start <= line && line <= span.end);
  const span = atLine?.turn || !inNotebook ? atLine : spans.find(each => each.turn);
  if (span?.turn) {
    await reviewTurn(span.author, services, context.localPath);
  } else {
    Notification.info(trans.__('No agent wrote this.'), { autoClose: 4000 });
  }
}

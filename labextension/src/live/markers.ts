/** Keeps the markers of an open editor or notebook current. */
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import type { IDocumentWidget } from '@jupyterlab/docregistry';
import { FileEditor } from '@jupyterlab/fileeditor';
import { Notebook } from '@jupyterlab/notebook';
import { Throttler } from '@lumino/polling';

import type { Marker, News } from '../client/types';
import type { Services } from '../common/services';
import { mayBeAmong } from '../documents/paths';
import { drawCells } from './cellMarkers';
import { createChip } from './chip';
import { drawLines } from './lineMarkers';

const AT_MOST_EVERY_MS = 250;

export function showMarkers(document: IDocumentWidget, services: Services): void {
  const { content, context } = document;
  const { client } = services;
  if (!(content instanceof Notebook || content instanceof FileEditor)) {
    return;
  }
  let shown: Marker[] = [];
  let asked = 0;

  const draw = (markers: Marker[]): void => {
    const chip = (marker: Marker) => createChip(marker, services);
    if (content instanceof Notebook) {
      drawCells(content, markers, chip);
    } else if (content.editor instanceof CodeMirrorEditor) {
      drawLines(content.editor.editor, markers, chip);
    }
  };
  const load = async (): Promise<void> => {
    const mine = ++asked;
    // If history cannot give the markers, none are drawn, and its status says why.
    const { markers } = await client.api
      .get('/markers', { path: context.path })
      .catch(() => ({ markers: [] }));
    // Markers count the file's lines, which an unshared document with unsaved edits may not match.
    const apart = context.model.dirty && !context.model.collaborative && markers.length > 0;
    if (mine === asked && !document.isDisposed && !apart && markers.length + shown.length > 0) {
      draw((shown = markers));
    }
  };
  const loader = new Throttler(() => void load(), { limit: AT_MOST_EVERY_MS, edge: 'trailing' });
  const refresh = () => void loader.invoke().catch(() => undefined);

  const onNews = (_: unknown, news: News): void => {
    const ended = ({ session, turn, running }: Marker) =>
      running && client.sessions.get().get(session)?.running !== turn;
    if (
      news.type === 'files'
        ? news.all || mayBeAmong(news.paths, context.path)
        : news.type === 'sessions'
          ? news.all || shown.some(ended)
          : (news.type === 'records' || news.type === 'deleted') && shown.length > 0
    ) {
      refresh();
    }
  };
  client.socket.news.connect(onNews, document);
  context.fileChanged.connect(refresh, document);
  context.pathChanged.connect(refresh, document);
  document.disposed.connect(() => loader.dispose());
  void context.ready.then(refresh);
}

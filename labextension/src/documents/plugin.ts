/** Connects JupyterLab's documents and file browser to the server's news about files. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { IDocumentManager, IDocumentWidgetOpener } from '@jupyterlab/docmanager';
import { IDefaultFileBrowser } from '@jupyterlab/filebrowser';
import { ITranslator, nullTranslator } from '@jupyterlab/translation';

import type { AgentsClient } from '../client/client';
import { IAgentsClient, IProjectFiles } from '../tokens';
import { trans } from '../translation';
import { announceActiveCell } from './activeCell';
import { COPIES, ProjectFiles } from './files';
import { mayBeAmong } from './paths';
import { stopAskingOnceLoaded } from './slowLoading';
import { DocumentSync } from './sync';
import { reportUnsharedDocuments } from './unshared';

/** A job that writes all the time must not keep the file browser listing all the time. */
const REFRESH_EVERY_MS = 500;
const JUPYTER_AI = '@jupyter-ai/persona-manager:plugin';

export const filesPlugin: JupyterFrontEndPlugin<ProjectFiles> = {
  id: 'jupyter-agents:files',
  description: 'Finds and opens the files that agents name.',
  provides: IProjectFiles,
  requires: [IAgentsClient, IDocumentManager, IDocumentWidgetOpener],
  activate: (
    app,
    client: AgentsClient,
    documents: IDocumentManager,
    opener: IDocumentWidgetOpener
  ) => {
    const files = new ProjectFiles(documents, app.commands);
    opener.opened.connect((_, widget) => {
      files.cells.follow(widget);
      if (widget.context.localPath.startsWith(`${COPIES}/`)) {
        widget.title.dataset = { ...widget.title.dataset, copy: trans.__('copy') };
      }
    });
    void app.restored.then(() =>
      [...app.shell.widgets('main')].forEach(widget => files.cells.follow(widget))
    );
    client.socket.news.connect((_, news) => {
      if (news.type === 'files') {
        files.forget();
      }
    });
    return files;
  }
};

export const syncPlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:sync',
  description: 'Saves open documents before a turn, and reloads those that change on disk.',
  autoStart: true,
  requires: [IAgentsClient, IDocumentManager, IDocumentWidgetOpener],
  optional: [IDefaultFileBrowser, ITranslator],
  activate: (
    app,
    client: AgentsClient,
    documents: IDocumentManager,
    opener: IDocumentWidgetOpener,
    browser: IDefaultFileBrowser | null,
    translator: ITranslator | null
  ) => {
    const { socket } = client;
    const sync = new DocumentSync(app.shell, documents, client);
    let refresh = 0;
    reportUnsharedDocuments(socket, app.shell, documents, opener);
    stopAskingOnceLoaded(app.shell, documents, opener, translator ?? nullTranslator);
    if (app.hasPlugin(JUPYTER_AI)) {
      opener.opened.connect((_, widget) => announceActiveCell(widget));
    }

    const onFiles = (paths: string[], all: boolean): void => {
      void sync.reloadClean(
        open => all || mayBeAmong(paths, open) || paths.some(path => open.startsWith(`${path}/`))
      );
      const folder = browser?.model.path ? `${browser.model.path}/` : '';
      if (all || paths.some(path => path.startsWith(folder) || folder.startsWith(`${path}/`))) {
        refresh ||= window.setTimeout(() => {
          refresh = 0;
          void browser?.model.refresh();
        }, REFRESH_EVERY_MS);
      }
    };

    socket.news.connect((_, news) => {
      if (news.type === 'save') {
        void sync.saveDirty(news.id).then(() => socket.send({ saved: news.id }));
      } else if (news.type === 'files') {
        onFiles(news.paths, news.all);
      }
    });
    // News that came while the socket was down is lost.
    socket.state.changed.connect((_, state) => {
      if (state === 'open') {
        onFiles([], true);
      }
    });
  }
};

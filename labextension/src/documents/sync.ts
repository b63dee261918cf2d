/** Keeps this browser's open documents in step with the files that agents work on. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { IDocumentManager } from '@jupyterlab/docmanager';
import type { DocumentRegistry } from '@jupyterlab/docregistry';
import type { Contents } from '@jupyterlab/services';
import type { Widget } from '@lumino/widgets';

import type { AgentsClient } from '../client/client';
import { refusedWith } from '../client/errors';
import { keepPosition } from './position';
import { type Trouble, troubleOf } from './trouble';

type Context = DocumentRegistry.Context;

export class DocumentSync {
  private readonly work = new WeakMap<Context, Promise<void>>();

  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly documents: IDocumentManager,
    private readonly client: AgentsClient
  ) {}

  /** Save what is typed, or put it into history where a save would overwrite a change. */
  async saveDirty(id: string): Promise<void> {
    await this.forEach(async context => {
      const writable = context.contentsModel?.writable && !context.model.readOnly;
      if (context.model.dirty && writable) {
        // Every browser is asked at once, and several may have edits in the same file.
        // The server lets only one of them save over the file as it was at `modified`.
        const { api } = this.client;
        const { changed, modified } = await this.onDisk(context);
        const { path, model } = context;
        const claim =
          !changed && (await api.post('/save-claims', { body: { id, path, modified } }));
        await (claim && claim.granted
          ? context.save()
          : api.post('/history/unsaved', { body: { path, content: model.toString() } }));
      }
    });
  }

  /** Reload the documents that have nothing unsaved and whose files differ. Warn in the others. */
  async reloadClean(touched: (path: string) => boolean): Promise<void> {
    await this.forEach(async (context, views) => {
      if (!touched(context.path)) {
        return;
      }
      if (!(await this.changedOnDisk(context))) {
        troubleOf(context).set(null);
        return;
      }
      // A failed revert raises a dialog. A broken or half-written file should only be left alone.
      let file: Contents.IModel;
      try {
        file = await this.read(context);
      } catch (error) {
        if (refusedWith(error, 400)) {
          return this.warn(context, 'broken');
        }
        throw error;
      }
      if (context.model.dirty) {
        return this.warn(context, 'changed');
      }
      const positions = views.map(keepPosition);
      await this.revertTo(file, context);
      if (file.content === '' && context.model.toString() !== '') {
        context.model.fromString(''); // Revert skips the content of an empty file.
      }
      context.model.dirty = false;
      positions.forEach(restore => restore());
    });
  }

  /** Run a step on each open document, after that document's earlier steps. */
  private async forEach(step: (context: Context, views: Widget[]) => Promise<void>): Promise<void> {
    const open = new Map<Context, Widget[]>();
    for (const widget of this.shell.widgets('main')) {
      const context = this.documents.contextForWidget(widget);
      // The server saves and reloads a collaborative document itself.
      if (context?.isReady && !context.model.collaborative) {
        open.set(context, [...(open.get(context) ?? []), widget]);
      }
    }
    await Promise.all(
      [...open].map(([context, views]) => {
        const done = Promise.resolve(this.work.get(context))
          .then(() => (context.isDisposed ? undefined : step(context, views)))
          .catch(error => console.warn(`jupyter-agents: left ${context.path} as it is:`, error));
        this.work.set(context, done);
        return done;
      })
    );
  }

  private async warn(context: Context, kind: Trouble['kind']): Promise<void> {
    const { versions } = await this.client.api.get('/history/versions', {
      path: context.path,
      limit: 20
    });
    const written = versions.find(version => !version.unsaved);
    if (await this.changedOnDisk(context)) {
      const agent = written?.author.agent ?? undefined;
      troubleOf(context).set({ kind, agent, version: written?.id });
    }
  }

  private async read({ path, contentsModel }: Context): Promise<Contents.IModel> {
    const type = contentsModel?.type;
    // A save forgets the format.
    const format = contentsModel?.format ?? (type === 'notebook' ? 'json' : 'text');
    return this.documents.services.contents.get(path, { content: true, hash: true, type, format });
  }

  /**
   * JupyterLab's revert asks for the file, and then replaces whatever was typed while it waited.
   * Answering it with the file that we have leaves no moment for a key to come between.
   */
  private async revertTo(file: Contents.IModel, context: Context): Promise<void> {
    const { contents } = this.documents.services;
    const get = contents.get.bind(contents);
    const once: typeof get = (path, options) => {
      contents.get = get;
      const same = path === context.path && options?.content && options.format === file.format;
      return same ? Promise.resolve(file) : contents.get(path, options);
    };
    contents.get = once;
    try {
      await context.revert();
    } finally {
      if (contents.get === once) {
        contents.get = get;
      }
    }
  }

  private async changedOnDisk(context: Context): Promise<boolean> {
    return (await this.onDisk(context)).changed;
  }

  private async onDisk(context: Context): Promise<{ changed: boolean; modified: string }> {
    const known = context.contentsModel;
    const { contents } = this.documents.services;
    const disk = await contents.get(context.path, { content: false, hash: true });
    if (context.contentsModel?.last_modified !== known?.last_modified) {
      return this.onDisk(context); // The person saved while we were asking.
    }
    const modified = disk.last_modified;
    const changed =
      known?.hash && disk.hash ? known.hash !== disk.hash : known?.last_modified !== modified;
    return { changed, modified };
  }
}

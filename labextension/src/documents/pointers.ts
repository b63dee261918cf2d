/** What this browser's next prompts point at: the current document, and what was added by hand. */
import type { JupyterFrontEnd } from '@jupyterlab/application';
import { DocumentWidget, type IDocumentWidget } from '@jupyterlab/docregistry';
import { NotebookPanel } from '@jupyterlab/notebook';
import type { Contents } from '@jupyterlab/services';
import type { Widget } from '@lumino/widgets';

import type { Reference } from '../client/types';
import { Value } from '../client/value';
import { placeOf, toDocument } from './references';

/** The server takes fifty references, and one is the current document. */
const MOST_ADDED = 49;

export class Pointers {
  /** The document that the person was last in. */
  readonly document = new Value<IDocumentWidget | null>(null);

  private readonly bySession = new Map<string, Value<Reference[]>>();

  constructor(
    private readonly shell: JupyterFrontEnd.IShell,
    private readonly contents: Contents.IManager
  ) {
    shell.currentChanged?.connect((_, { newValue }) => this.follow(newValue));
  }

  /** Go to a document that is in view, when the person has not been in any that is still open. */
  fallBack(): void {
    if (this.document.get()?.isDisposed ?? true) {
      this.document.set(null);
      this.follow(this.documents().find(document => document.isVisible) ?? null);
    }
  }

  /** The open notebooks, the current one first. */
  notebooks(): NotebookPanel[] {
    const all = new Set([this.document.get(), ...this.documents()]);
    return [...all].filter(document => document instanceof NotebookPanel);
  }

  current(): Reference | null {
    const document = this.document.get();
    return document?.context.isReady ? toDocument(document) : null;
  }

  added(session: string): Value<Reference[]> {
    const added = this.bySession.get(session) ?? new Value<Reference[]>([]);
    this.bySession.set(session, added);
    return added;
  }

  add(session: string, references: Reference[]): void {
    const added = this.added(session);
    const byPlace = new Map([...added.get(), ...references].map(each => [placeOf(each), each]));
    added.set([...byPlace.values()].slice(-MOST_ADDED));
  }

  reveal(document: IDocumentWidget): void {
    this.shell.activateById(document.id);
  }

  /** Whether agents can see this path. They cannot see JupyterLab's other drives. */
  inProject(path: string): boolean {
    return this.contents.driveName(path) === '';
  }

  private documents(): IDocumentWidget[] {
    return [...this.shell.widgets('main')].filter(widget => this.isDocument(widget));
  }

  private isDocument(widget: Widget | null): widget is IDocumentWidget {
    return (
      widget instanceof DocumentWidget &&
      !widget.isDisposed &&
      this.inProject((widget as IDocumentWidget).context.path)
    );
  }

  private follow(widget: Widget | null): void {
    if (this.isDocument(widget)) {
      // Connecting the same slot again does nothing.
      widget.disposed.connect(this.onClosed);
      this.document.set(widget);
    }
  }

  private readonly onClosed = (): void => this.fallBack();
}

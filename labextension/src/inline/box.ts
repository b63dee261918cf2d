/**
 * The line under a cell in which a change is asked for. It is plain DOM, so that it can take the
 * focus at once, and can move to the cell's successor when the notebook makes the cell anew.
 */
import type { Cell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { Signal } from '@lumino/signaling';

import type { Reference } from '../client/types';
import { Value } from '../client/value';
import { isText, Stored } from '../common/stored';
import { toCell, toDocument } from '../documents/references';
import { trans } from '../translation';
import { KeyboardHold } from './keyboard';

export type Key = 'send' | 'run' | 'escape';

/** Safari ends a composition before the key that confirms it, and marks that key with this code. */
const COMPOSING = 229;
const boxes = new Set<CellBox>();

export class CellBox {
  readonly node = document.createElement('section');
  readonly field = document.createElement('textarea');
  /** Where the state of the agent's work is drawn. */
  readonly below = document.createElement('div');
  readonly closed = new Signal<this, void>(this);
  /** Emitted when the notebook's cells have changed, and with them perhaps their editors. */
  readonly moved = new Signal<this, void>(this);
  /** What was selected in the cell when the box was opened, until it has been sent. */
  readonly selection = new Value<Reference | null>(null);

  private readonly draft: Stored<string>;
  private readonly keyboard: KeyboardHold;
  private place: { id: string; index: number };
  private onKey: ((key: Key) => void) | null = null;
  private early: Key[] = [];

  static at(panel: NotebookPanel, cell: Cell): CellBox | undefined {
    return [...boxes].find(box => box.panel === panel && box.cell === cell);
  }

  constructor(
    readonly panel: NotebookPanel,
    cell: Cell
  ) {
    const { node, field } = this;
    this.place = { id: cell.model.id, index: panel.content.widgets.indexOf(cell) };
    // Before format 4.5, a cell has another id each time that the notebook is opened.
    const lasting = panel.context.model.nbformatMinor >= 5 ? this.place.id : this.place.index;
    this.draft = new Stored(`cell-prompt:${panel.context.path}:${lasting}`, isText);
    node.className = 'jp-Agents-cellEdit';
    node.tabIndex = -1;
    node.ariaLabel = trans.__('Edit with Agent');
    node.dataset.lmSuppressShortcuts = 'true';
    field.rows = 1;
    field.ariaLabel = trans.__('What should change?');
    field.placeholder = field.ariaLabel;
    node.append(field, this.below);
    field.addEventListener('input', () => (this.text = field.value));
    node.addEventListener('keydown', event => this.keyDown(event));
    this.keyboard = new KeyboardHold(panel.content.node, node, field);
    panel.content.model?.cells.changed.connect(() => queueMicrotask(() => this.settle()), this);
    panel.disposed.connect(() => this.close(), this);
    boxes.add(this);
    this.settle();
    this.text = this.draft.get() ?? '';
  }

  /** The cell, or the one that has its place if it was deleted. */
  get cell(): Cell | undefined {
    const { widgets } = this.panel.content;
    const { id, index } = this.place;
    return widgets.find(cell => cell.model.id === id) ?? widgets[index] ?? widgets.at(-1);
  }

  get text(): string {
    return this.field.value;
  }

  set text(text: string) {
    const { field } = this;
    if (field.value !== text) {
      field.value = text;
    }
    this.draft.set(text || null);
    field.style.height = '';
    field.style.height = text ? `${field.scrollHeight}px` : '';
  }

  /** What a prompt from here points at, with the cell as it is now. */
  reference(): Reference {
    const { panel, cell } = this;
    const whole = toCell(panel, cell ? panel.content.widgets.indexOf(cell) : -1);
    const { kind, text, first_line, last_line } = this.selection.get() ?? whole;
    return { ...whole, kind, text, first_line, last_line, edit: true };
  }

  open(): void {
    const picked = toDocument(this.panel);
    this.selection.set(picked.kind === 'selection' ? picked : null);
    this.field.focus({ preventScroll: true });
    this.node.scrollIntoView({ block: 'nearest' });
  }

  /** The listener also gets the keys that came before it. */
  listen(onKey: (key: Key) => void): void {
    this.onKey = onKey;
    this.early.splice(0).forEach(onKey);
  }

  /** The cursor goes into the cell, where keys are text. What is typed here is kept. */
  close(): void {
    const { content } = this.panel;
    const cell = !this.panel.isDisposed && this.node.contains(document.activeElement) && this.cell;
    this.keyboard.dispose();
    if (cell) {
      content.activeCellIndex = content.widgets.indexOf(cell);
      content.mode = 'edit';
      cell.editor?.focus();
    }
    boxes.delete(this);
    this.node.remove();
    this.closed.emit();
    Signal.clearData(this);
  }

  get isClosed(): boolean {
    return !boxes.has(this);
  }

  private keyDown(event: KeyboardEvent): void {
    const { key, shiftKey, ctrlKey, metaKey, target } = event;
    if (event.isComposing || event.keyCode === COMPOSING) {
      return;
    }
    const enter = ctrlKey || metaKey ? 'run' : target === this.field && !shiftKey && 'send';
    const pressed = key === 'Escape' ? 'escape' : key === 'Enter' && enter;
    if (pressed) {
      event.preventDefault();
      event.stopPropagation();
    }
    if (!pressed || event.repeat) {
      return;
    }
    if (this.onKey) {
      this.onKey(pressed);
    } else if (pressed === 'escape') {
      this.close();
    } else {
      this.early.push(pressed);
    }
  }

  /** Puts the box under its cell's source. */
  private settle(): void {
    const cell = !this.isClosed && this.cell;
    if (!cell) {
      return;
    }
    this.place.index = this.panel.content.widgets.indexOf(cell);
    const input = cell.node.querySelector(':scope > .jp-Cell-inputWrapper');
    const { node } = this;
    if (!input) {
      cell.node.append(node);
      void cell.ready.then(() => this.settle());
    } else if (input.nextElementSibling !== node) {
      input.after(node);
    }
    this.keyboard.reclaim();
    this.moved.emit();
  }
}

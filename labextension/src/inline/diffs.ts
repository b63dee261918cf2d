/** Draws what an agent changed inside the cells' own editors, which stay live. */
import { unifiedMergeView } from '@codemirror/merge';
import { Compartment, type Extension, StateEffect } from '@codemirror/state';
import type { EditorView } from '@codemirror/view';
import { type Cell, MarkdownCell } from '@jupyterlab/cells';
import { CodeMirrorEditor } from '@jupyterlab/codemirror';
import type { Notebook } from '@jupyterlab/notebook';

import type { CellDiff } from '../client/types';
import { BOUNDED_DIFF } from '../diff/editor';

const slot = new Compartment();

function sourceOf(cell: CellDiff['before']): string {
  return [(cell?.source ?? []) as string | string[]].flat().join('');
}

/** Whether the cell is new or gone, or has another type or source. Outputs alone do not count. */
export function isEdited({ before, after }: CellDiff): boolean {
  return before?.cell_type !== after?.cell_type || sourceOf(before) !== sourceOf(after);
}

export function widgetOf(
  notebook: Notebook,
  { after, after_index: at }: CellDiff
): Cell | undefined {
  const lasting = (notebook.model?.nbformatMinor ?? 0) >= 5;
  return lasting
    ? notebook.widgets.find(cell => cell.model.id === after?.id)
    : notebook.widgets[at ?? -1];
}

export class CellDiffs {
  private wanted = new Map<Cell, string>();
  private readonly drawn = new Map<EditorView, string>();

  show(notebook: Notebook, cells: readonly CellDiff[]): void {
    this.wanted = new Map();
    for (const diff of cells) {
      const cell = widgetOf(notebook, diff);
      if (cell) {
        this.wanted.set(cell, sourceOf(diff.before));
        void cell.ready.then(() => this.draw()); // A cell has no editor until it comes into view.
      }
    }
    this.draw();
  }

  clear(): void {
    this.wanted = new Map();
    this.draw();
  }

  private draw(): void {
    const views = new Map<EditorView, string>();
    for (const [cell, original] of this.wanted) {
      if (!cell.isDisposed && cell.editor instanceof CodeMirrorEditor) {
        views.set(cell.editor.editor, original);
        if (cell instanceof MarkdownCell && !this.drawn.has(cell.editor.editor)) {
          cell.rendered = false;
        }
      }
    }
    for (const [view, original] of this.drawn) {
      if (views.get(view) !== original) {
        this.drawn.delete(view);
        configure(view, []);
      }
    }
    for (const [view, original] of views) {
      if (!this.drawn.has(view)) {
        this.drawn.set(view, original);
        const plain = { mergeControls: false, gutter: false, diffConfig: BOUNDED_DIFF };
        configure(view, unifiedMergeView({ original, ...plain }));
      }
    }
  }
}

function configure(view: EditorView, extension: Extension): void {
  const effects = slot.get(view.state)
    ? slot.reconfigure(extension)
    : StateEffect.appendConfig.of(slot.of(extension));
  view.dispatch({ effects });
}

/** Lets a view put things of its own into a diff: under lines and cells, and beside their numbers. */
import { getChunks, mergeViewSiblings, uncollapseUnchanged } from '@codemirror/merge';
import { type Extension, StateEffect, StateField } from '@codemirror/state';
import {
  Decoration,
  type DecorationSet,
  EditorView,
  lineNumbers,
  ViewPlugin,
  WidgetType
} from '@codemirror/view';
import React, { createContext, type ReactNode, useLayoutEffect, useMemo, useRef } from 'react';
import { createPortal } from 'react-dom';

/** What goes with one text: a file's, or a cell's. */
export interface Margin {
  /** By the number of the line that each hangs from. */
  under: ReadonlyMap<number, ReactNode>;
  /** Someone pressed a line's number. With Shift, `first` is the line pressed before. */
  pick?: (first: number, last: number) => void;
}

/** The margins of the diff that is drawn inside. A file that is no notebook has no `cell`. */
export interface Margins {
  of: (cell?: string) => Margin;
  cellButton: (cell: string, name: string) => ReactNode;
  underCell: (cell: string) => ReactNode;
}

export const MarginsContext = createContext<Margins | null>(null);

class Slot extends WidgetType {
  constructor(private readonly node: HTMLElement) {
    super();
  }

  override eq(other: Slot): boolean {
    return other.node === this.node;
  }

  toDOM(): HTMLElement {
    return this.node;
  }
}

const setSlots = StateEffect.define<DecorationSet>();
const slots = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (old, { effects }) => effects.find(effect => effect.is(setSlots))?.value ?? old,
  provide: field => EditorView.decorations.from(field)
});

/** Opens the unchanged lines around a position, on both sides of a diff. */
function unfold(view: EditorView, position: number): void {
  const { from, to } = view.lineBlockAt(position);
  if (view.state.doc.lineAt(from).to < to) {
    const above = getChunks(view.state)?.chunks.findLast(chunk => chunk.toB <= from);
    const opposite = from + (above ? above.toA - above.toB : 0);
    view.dispatch({ effects: uncollapseUnchanged.of(from) });
    mergeViewSiblings(view)?.a.dispatch({ effects: uncollapseUnchanged.of(opposite) });
  }
}

/**
 * Give the editor `extension`, pass it to `adopt` once it is made, and draw `portals`. What hangs
 * under a line has a node of its own, so it keeps its state and focus when the editor is made again.
 */
export function useMargin(margin: Margin | undefined) {
  const latest = useRef(margin);
  const held = useMemo(() => {
    const nodes = new Map<number, HTMLElement>();
    let editor: EditorView | undefined;
    let picked: number | undefined;
    let focused: Element | null = null;
    const nodeOf = (line: number) =>
      nodes.get(line) ?? nodes.set(line, document.createElement('div')).get(line)!;
    const hang = () => {
      const view = editor;
      if (view?.dom.isConnected && latest.current) {
        const { doc } = view.state;
        const ranges = [...latest.current.under.keys()].map(line => {
          const widget = new Slot(nodeOf(line));
          const end = doc.line(Math.min(line, doc.lines)).to;
          unfold(view, end);
          return Decoration.widget({ widget, block: true, side: 1 }).range(end);
        });
        view.dispatch({ effects: setSlots.of(Decoration.set(ranges, true)) });
      }
    };
    const extension: Extension = [
      slots,
      ViewPlugin.define(() => ({
        destroy: () => {
          const active = document.activeElement;
          focused = [...nodes.values()].some(node => node.contains(active)) ? active : null;
        }
      })),
      lineNumbers({
        domEventHandlers: {
          click: ({ state }, block, event) => {
            const line = state.doc.lineAt(block.from).number;
            const other = (event as MouseEvent).shiftKey ? (picked ?? line) : line;
            picked = other;
            latest.current?.pick?.(Math.min(line, other), Math.max(line, other));
            return true;
          }
        }
      })
    ];
    const adopt = (view: EditorView) => {
      editor = view;
      view.dom.toggleAttribute('data-pickable', !!latest.current?.pick);
      hang();
      (focused as HTMLElement | null)?.focus({ preventScroll: true });
      return view;
    };
    return { nodeOf, hang, extension, adopt };
  }, []);

  const under = [...(margin?.under ?? [])];
  const lines = under.map(([line]) => line).join();
  useLayoutEffect(() => void (latest.current = margin));
  useLayoutEffect(() => held.hang(), [held, lines]);
  const portals = under.map(([line, what]) => createPortal(what, held.nodeOf(line), `${line}`));
  return { extension: held.extension, adopt: held.adopt, portals: <>{portals}</> };
}

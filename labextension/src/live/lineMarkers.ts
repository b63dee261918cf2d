/** Draws agents' unreviewed edits in a text editor. They move with the text as people type. */
import { type Range, StateEffect, StateField } from '@codemirror/state';
import { Decoration, type DecorationSet, EditorView, WidgetType } from '@codemirror/view';

import type { Marker } from '../client/types';

/** A new file is one edit, and tinting all of a long one would tell nobody anything. */
const MOST_TINTED_LINES = 2000;

const setMarkers = StateEffect.define<DecorationSet>();
const markerField = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update: (markers, { effects, changes }) =>
    effects.find(effect => effect.is(setMarkers))?.value ?? markers.map(changes),
  provide: field => EditorView.decorations.from(field)
});

const changedLine = Decoration.line({ class: 'jp-Agents-changedLine' });
const deletedAbove = Decoration.line({ class: 'jp-Agents-deletedAbove' });

class Chip extends WidgetType {
  constructor(readonly toDOM: () => HTMLElement) {
    super();
  }
}

export function drawLines(
  view: EditorView,
  markers: Marker[],
  chip: (marker: Marker) => HTMLElement
): void {
  if (!view.state.field(markerField, false)) {
    view.dispatch({ effects: StateEffect.appendConfig.of(markerField) });
  }
  const { doc } = view.state;
  const ranges: Range<Decoration>[] = [];
  for (const marker of markers) {
    const first = doc.line(Math.min(marker.start + 1, doc.lines));
    const last = Math.min(marker.end, doc.lines, marker.start + MOST_TINTED_LINES);
    for (let line = marker.start + 1; line <= last; line++) {
      ranges.push(changedLine.range(doc.line(line).from));
    }
    if (marker.start === marker.end) {
      ranges.push(deletedAbove.range(first.from));
    }
    const widget = new Chip(() => chip(marker));
    ranges.push(Decoration.widget({ widget, side: 1 }).range(first.to));
  }
  view.dispatch({ effects: setMarkers.of(Decoration.set(ranges, true)) });
}

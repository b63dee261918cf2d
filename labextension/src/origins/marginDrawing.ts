/** Draws authors beside a text's lines or a notebook's cells. With no spans, the margin goes. */
import { Compartment, Prec, RangeSet, StateEffect, StateField } from '@codemirror/state';
import { type EditorView, gutter, GutterMarker } from '@codemirror/view';
import type { Notebook } from '@jupyterlab/notebook';

import type { Span } from '../client/types';
import { keepCellInPlace } from '../documents/position';

type Label = (span: Span) => HTMLElement;

const CELL_AUTHORS = 'jp-Agents-cellAuthors';
const MOST_IN_A_CELL = 3;
/** A long stretch names its author again, so that a name is always in view. */
const NAME_EVERY = 25;

class Line extends GutterMarker {
  constructor(
    override readonly elementClass: string,
    private readonly version = '',
    override readonly toDOM?: () => Node
  ) {
    super();
  }

  /** A label that stays is not drawn again, which would swallow a click on it. */
  override eq(other: Line): boolean {
    return other.elementClass === this.elementClass && other.version === this.version;
  }
}

const setLines = StateEffect.define<RangeSet<Line>>();
const lineField = StateField.define<RangeSet<Line>>({
  create: () => RangeSet.empty as RangeSet<Line>,
  update: (lines, { effects, changes }) =>
    effects.find(effect => effect.is(setLines))?.value ?? lines.map(changes)
});
const margin = new Compartment();
const shown = [
  lineField,
  Prec.high(gutter({ class: 'jp-Agents-who', markers: view => view.state.field(lineField) }))
];

export function drawLines(view: EditorView, spans: Span[] | null, label: Label): void {
  const wanted = spans ? shown : [];
  if (!margin.get(view.state)) {
    view.dispatch({ effects: StateEffect.appendConfig.of(margin.of(wanted)) });
  } else if (margin.get(view.state) !== wanted) {
    view.dispatch({ effects: margin.reconfigure(wanted) });
  }
  const { doc } = view.state;
  const ranges = (spans ?? []).flatMap(span => {
    const kind = `jp-Agents-by-${span.author.kind}`;
    // The editor hides its gutters from the keyboard, which has a command instead.
    const draw = () => Object.assign(label(span), { tabIndex: -1 });
    const [first, again, plain] = [
      new Line(`${kind} jp-Agents-firstLine`, span.version, draw),
      new Line(kind, span.version, draw),
      new Line(kind)
    ];
    const length = Math.min(span.end, doc.lines) - span.start + 1;
    return Array.from({ length }, (_, at) =>
      (at === 0 ? first : at % NAME_EVERY ? plain : again).range(doc.line(span.start + at).from)
    );
  });
  view.dispatch({ effects: setLines.of(RangeSet.of(ranges)) });
}

export function drawCells(notebook: Notebook, spans: Span[] | null, label: Label): void {
  const scrollBack = keepCellInPlace(notebook); // Narrower cells may be taller.
  notebook.toggleClass('jp-Agents-withAuthors', spans !== null);
  const byCell = new Map<number | null, Span[]>();
  for (const span of spans ?? []) {
    byCell.set(span.number, [...(byCell.get(span.number) ?? []), span]);
  }
  notebook.widgets.forEach(({ node }, index) => {
    const labels = mainAuthors(byCell.get(index + 1) ?? []).map(label);
    const old = node.querySelector(`:scope > .${CELL_AUTHORS}`);
    const authors = Object.assign(document.createElement('div'), { className: CELL_AUTHORS });
    authors.append(...labels);
    // One that stays keeps its focus and its tooltip.
    if (!old?.isEqualNode(authors)) {
      old?.remove();
      node.append(...(labels.length > 0 ? [authors] : []));
    }
  });
  scrollBack();
}

/** The latest span of each turn or person, with whoever wrote most first. */
function mainAuthors(spans: Span[]): Span[] {
  const found = new Map<string, { span: Span; lines: number }>();
  for (const span of spans.toSorted((a, b) => a.time.localeCompare(b.time))) {
    const key = span.turn ?? span.author.name ?? '';
    found.set(key, { span, lines: (found.get(key)?.lines ?? 0) + span.end - span.start + 1 });
  }
  return [...found.values()]
    .sort((a, b) => b.lines - a.lines)
    .slice(0, MOST_IN_A_CELL)
    .map(({ span }) => span);
}

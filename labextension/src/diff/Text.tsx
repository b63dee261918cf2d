/** Text on its own, and two texts compared side by side or inline, with a bar above each hunk. */
import { MergeView, unifiedMergeView } from '@codemirror/merge';
import type { Extension, Text } from '@codemirror/state';
import { Decoration, EditorView, WidgetType } from '@codemirror/view';
import React, { type ReactNode, useCallback, useMemo, useState } from 'react';
import { createPortal } from 'react-dom';

import type { Hunk } from '../client/types';
import { trans } from '../translation';
import {
  BOUNDED_DIFF,
  type Build,
  diffFromHunks,
  documentOf,
  labelled,
  READ_ONLY,
  useEditor,
  useEditorStyle
} from './editor';
import { useLayout } from './layout';
import { type Margin, useMargin } from './margin';

const BAR_HEIGHT = 30;

export function Source(props: {
  text: string;
  language: string;
  tint?: 'added' | 'removed';
  margin?: Margin;
}) {
  const { text, language, tint } = props;
  const style = useEditorStyle(language);
  const { extension, adopt, portals } = useMargin(props.margin);
  const build: Build = useCallback(
    parent => {
      if (!style) {
        return null;
      }
      const doc = documentOf(text.replace(/\r?\n$/, ''));
      const extensions = [style, READ_ONLY, labelled(trans.__('Source')), extension];
      return adopt(new EditorView({ parent, doc, extensions }));
    },
    [text, style, extension, adopt]
  );
  return (
    <>
      <div ref={useEditor(build)} className="jp-Agents-text" data-tint={tint} />
      {portals}
    </>
  );
}

type Bars = ReadonlyMap<HTMLElement, Hunk>;

/** An empty bar that React fills while it is in view. Without `show` the bar is only a spacer. */
class Bar extends WidgetType {
  constructor(
    private readonly hunk: Hunk,
    private readonly show?: (change: (bars: Bars) => Bars) => void
  ) {
    super();
  }

  override get estimatedHeight(): number {
    return BAR_HEIGHT;
  }

  toDOM(): HTMLElement {
    const node = document.createElement('div');
    node.className = 'jp-Agents-hunk';
    this.show?.(bars => new Map(bars).set(node, this.hunk));
    return node;
  }

  override destroy(node: HTMLElement): void {
    this.show?.(bars => new Map([...bars].filter(([other]) => other !== node)));
  }
}

/** Each bar hangs from the line before its hunk, which both sides have, so that they stay level. */
function bars(doc: Text, widgets: [line: number, bar: Bar][]): Extension {
  const ranges = widgets
    .filter(([line]) => line > 0)
    .map(([line, widget]) =>
      Decoration.widget({ widget, block: true, side: 1 }).range(doc.line(line).to)
    );
  return EditorView.decorations.of(Decoration.set(ranges));
}

export function TextDiff(props: {
  before: string;
  after: string;
  language: string;
  hunks?: readonly Hunk[];
  bar?: (hunk: Hunk) => ReactNode;
  margin?: Margin;
}) {
  const { before, after, language, bar } = props;
  // A diff that is only loaded again must not rebuild the editor, which has the focus and the scroll.
  const places = JSON.stringify(props.hunks ?? null);
  const hunks = useMemo(() => JSON.parse(places) as Hunk[] | null, [places]);
  const { split, whole } = useLayout();
  const style = useEditorStyle(language);
  const [shown, show] = useState<Bars>(new Map());
  const withBars = bar !== undefined;
  const { extension, adopt, portals } = useMargin(props.margin);

  const build: Build = useCallback(
    parent => {
      if (!style) {
        return null;
      }
      const [a, b] = [documentOf(before), documentOf(after)];
      const barred = (withBars && hunks) || [];
      const blanks = barred.map((hunk): [number, Bar] => [hunk.before_start, new Bar(hunk)]);
      const filled = barred.map((hunk): [number, Bar] => [hunk.after_start, new Bar(hunk, show)]);
      const config = {
        diffConfig: hunks ? diffFromHunks(hunks, a, b) : BOUNDED_DIFF,
        collapseUnchanged: whole ? undefined : { margin: 3, minSize: 4 }
      };
      const extensions = [
        style,
        READ_ONLY,
        extension,
        bars(b, filled),
        labelled(trans.__('After'))
      ];
      if (!split) {
        const inline = unifiedMergeView({ ...config, original: a, mergeControls: false });
        return adopt(new EditorView({ parent, doc: b, extensions: [extensions, inline] }));
      }
      const both = new MergeView({
        ...config,
        parent,
        a: {
          doc: a,
          extensions: [style, READ_ONLY, bars(a, blanks), labelled(trans.__('Before'))]
        },
        b: { doc: b, extensions }
      });
      adopt(both.b);
      return both;
    },
    [before, after, hunks, withBars, style, split, whole, extension, adopt]
  );

  const first = hunks?.[0];
  return (
    <div className="jp-Agents-text">
      {bar && first?.after_start === 0 && <div className="jp-Agents-hunk">{bar(first)}</div>}
      <div ref={useEditor(build)} />
      {bar && [...shown].map(([node, hunk]) => createPortal(bar(hunk), node, hunk.id))}
      {portals}
    </div>
  );
}

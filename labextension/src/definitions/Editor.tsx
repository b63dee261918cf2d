/** The text of a definition, with the line of its fault marked. */
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { Compartment, EditorState, type Extension } from '@codemirror/state';
import { Decoration, EditorView, keymap } from '@codemirror/view';
import React, { useCallback, useEffect, useRef, useState } from 'react';

import { type Build, labelled, useEditor, useEditorStyle } from '../diff/editor';
import { trans } from '../translation';

const faulty = new Compartment();
const MARK = Decoration.line({ class: 'jp-Agents-faultyLine' });

function marking(line: number | null): Extension {
  return EditorView.decorations.compute(['doc'], ({ doc }) =>
    line && line <= doc.lines ? Decoration.set(MARK.range(doc.line(line).from)) : Decoration.none
  );
}

export function Editor(props: {
  /** The initial text. Later values are ignored. */
  text: string;
  readOnly: boolean;
  fault: number | null;
  onText: (text: string) => void;
  onSave: () => void;
}) {
  const { readOnly, fault } = props;
  const label = trans.__('Definition');
  const style = useEditorStyle('definition.toml');
  const [view, setView] = useState<EditorView | null>(null);
  const latest = useRef(props);
  useEffect(() => void (latest.current = props));
  const build: Build = useCallback(
    parent => {
      if (!style) {
        return null;
      }
      const save = { key: 'Mod-s', run: () => (latest.current.onSave(), true) };
      const made = new EditorView({
        parent,
        doc: latest.current.text,
        extensions: [
          [style, labelled(label), history(), faulty.of([]), EditorState.readOnly.of(readOnly)],
          EditorView.contentAttributes.of({ tabindex: '0' }), // Lets the keyboard scroll.
          keymap.of([save, ...defaultKeymap, ...historyKeymap]),
          EditorView.updateListener.of(({ docChanged, state }) => {
            if (docChanged) {
              latest.current.onText(state.doc.toString());
            }
          })
        ]
      });
      setView(made);
      return made;
    },
    [style, label, readOnly]
  );
  useEffect(() => view?.dispatch({ effects: faulty.reconfigure(marking(fault)) }), [view, fault]);
  return <div className="jp-Agents-definitionText" ref={useEditor(build)} />;
}

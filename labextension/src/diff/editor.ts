/** CodeMirror set up for showing files: JupyterLab's look, and lines as history counts them. */
import { Change, type DiffConfig, presentableDiff } from '@codemirror/merge';
import { EditorState, type Extension, Text } from '@codemirror/state';
import { EditorView, highlightSpecialChars, lineNumbers } from '@codemirror/view';
import { jupyterTheme } from '@jupyterlab/codemirror';
import { type RefObject, useEffect, useLayoutEffect, useRef, useState } from 'react';

import type { Hunk } from '../client/types';
import { trans } from '../translation';
import { useView } from '../views/context';

export const BOUNDED_DIFF: DiffConfig = { scanLimit: 2000, timeout: 300 };
/** Milliseconds for finding the changed words of one file. After that, whole lines are marked. */
const WORDS_BUDGET = 300;

/** Only a line feed ends a line, where CodeMirror would also break at a lone carriage return. */
export function documentOf(text: string): Text {
  return Text.of(text.split(/\r?\n/));
}

/** Where a line starts, counting from 0, or the end for a line past the last. */
function lineStart(document: Text, line: number): number {
  return line < document.lines ? document.line(line + 1).from : document.length;
}

/** Draws the server's hunks, so that what is shown is exactly what a button would reject. */
export function diffFromHunks(hunks: readonly Hunk[], before: Text, after: Text): DiffConfig {
  const deadline = Date.now() + WORDS_BUDGET;
  const changes = hunks.flatMap(hunk => {
    const [fromA, toA] = [lineStart(before, hunk.before_start), lineStart(before, hunk.before_end)];
    const [fromB, toB] = [lineStart(after, hunk.after_start), lineStart(after, hunk.after_end)];
    const words =
      fromA < toA && fromB < toB && Date.now() < deadline
        ? presentableDiff(
            before.sliceString(fromA, toA),
            after.sliceString(fromB, toB),
            BOUNDED_DIFF
          )
        : [];
    return words.length > 0
      ? words.map(c => new Change(fromA + c.fromA, fromA + c.toA, fromB + c.fromB, fromB + c.toB))
      : [new Change(fromA, toA, fromB, toB)];
  });
  return { override: () => [...changes] };
}

export const READ_ONLY: Extension = [EditorState.readOnly.of(true), EditorView.editable.of(false)];

export function labelled(label: string): Extension {
  return EditorView.contentAttributes.of({ 'aria-label': label });
}

/** The theme and highlighting for a file name or a MIME type; null until the language has loaded. */
export function useEditorStyle(language: string): Extension | null {
  const { languages } = useView();
  const [style, setStyle] = useState<Extension | null>(null);
  useEffect(() => {
    let wanted = true;
    const found = languages?.findByFileName(language) ?? languages?.findBest(language, false);
    void Promise.resolve(found && languages?.getLanguage(found))
      .catch(() => null)
      .then(loaded => {
        const phrases = { '$ unchanged lines': trans.__('%1 unchanged lines', '$') };
        const plain = [jupyterTheme, lineNumbers(), highlightSpecialChars()];
        const wrapped = [EditorView.lineWrapping, EditorState.phrases.of(phrases)];
        return wanted && setStyle([plain, wrapped, loaded?.support ?? []]);
      });
    return () => void (wanted = false);
  }, [languages, language]);
  return style;
}

export type Build = (parent: HTMLElement) => { destroy(): void } | null;

/** Mounts the editor that a memoized `build` makes. The height holds through a rebuild. */
export function useEditor(build: Build): RefObject<HTMLDivElement> {
  const host = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const node = host.current;
    const editor = node && build(node);
    if (!editor) {
      return;
    }
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => (node.style.minHeight = ''));
    });
    return () => {
      cancelAnimationFrame(frame);
      node.style.minHeight = `${node.offsetHeight}px`;
      editor.destroy();
    };
  }, [build]);
  return host;
}

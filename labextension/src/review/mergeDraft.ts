/** What a person has typed in the merge view. The draft outlasts the view, and a reload. */
import { PageConfig } from '@jupyterlab/coreutils';

import { Value } from '../client/value';
import { rebase } from '../common/rebase';
import { hasText, isText, Stored } from '../common/stored';

/** The result for one cell, or for the whole of a text, whose id is empty. */
export interface Piece {
  id: string;
  /** What the result was before the person's edits. */
  start: string;
  text: string;
  /** Whether the cell is left out, once the person has said. */
  out?: boolean;
}

/** What could not be taken back: a change of some turns, or of one restore. */
export interface Subject {
  turns?: string[];
  /** The hunks or cells that were to be undone; none for the whole file. */
  parts: string[];
  restore?: string | null;
}

export interface MergeDraft extends Subject {
  pieces: Piece[];
}

const drafts = new Map<string, Value<MergeDraft | null>>();

/** @param owner The session in whose review the draft is typed, or else the restore. */
export function mergeDraft(owner: string, path: string): Value<MergeDraft | null> {
  const name = `merge:${PageConfig.getBaseUrl()}:${owner}:${path}`;
  let draft = drafts.get(name);
  if (!draft) {
    // A file may hold tokens, so its text stays no longer than the browser's tab.
    const stored = new Stored(name, isDraft, 'sessionStorage');
    draft = new Value(stored.get());
    draft.changed.connect((_, value) => stored.set(value));
    drafts.set(name, draft);
  }
  return draft;
}

/** The piece with that id, as an edit of `start`: the file may have been saved since the typing. */
export function pieceOf(draft: MergeDraft | null, id: string, start: string): Piece {
  const piece = draft?.pieces.find(each => each.id === id);
  return { ...piece, id, start, text: piece ? rebase(piece.start, piece.text, start) : start };
}

function isDraft(value: unknown): value is MergeDraft {
  const { turns = [], parts, restore, pieces } = (value ?? {}) as Record<string, unknown>;
  return (
    [turns, parts].every(ids => Array.isArray(ids) && ids.every(isText)) &&
    isText(restore ?? '') &&
    Array.isArray(pieces) &&
    pieces.every(piece => hasText(piece, 'id', 'start', 'text'))
  );
}

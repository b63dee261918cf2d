/**
 * What is typed in a session's boxes and not yet sent. The text belongs to the session, not to
 * the box, so it outlasts a reload and a box that goes away: `UnsentTexts` then shows it.
 */
import { type RefObject, useLayoutEffect } from 'react';

import { Value } from '../client/value';
import { useValue } from '../common/hooks';
import { hasText, isText, Stored } from '../common/stored';

/** The prompt box, the editor of a queued or an earlier prompt, or the answer to a question. */
export type Box = 'prompt' | `queued:${string}` | `edit:${string}` | `request:${string}`;

export interface Draft {
  text: string;
  /** For an edit of a queued prompt, the prompt's text when the edit began. */
  base?: string;
}

type ByBox = Readonly<Partial<Record<Box, Draft>>>;
type TextField = HTMLInputElement | HTMLTextAreaElement;

function areDrafts(value: unknown): value is ByBox {
  return value instanceof Object && Object.values(value).every(draft => hasText(draft, 'text'));
}

export class Drafts {
  readonly all: Value<ByBox>;

  private readonly storedPrompt: Stored<string>;
  private readonly storedOthers: Stored<ByBox>;
  /** The cursor of a box that has just gone away with the focus. */
  private cursor: { box: Box; start: number | null; end: number | null } | null = null;

  constructor(session: string) {
    this.storedPrompt = new Stored(`prompt:${session}`, isText);
    this.storedOthers = new Stored(`drafts:${session}`, areDrafts);
    const text = this.storedPrompt.get();
    this.all = new Value({ ...this.storedOthers.get(), ...(text && { prompt: { text } }) });
    // An edit that is saved in one of this browser's tabs must not stay open in another.
    this.storedOthers.onChangeElsewhere(others => {
      const { prompt } = this.all.get();
      this.all.set({ ...others, ...(prompt && { prompt }) });
    });
  }

  get(box: Box): Draft | undefined {
    return this.all.get()[box];
  }

  /** Null removes the draft. */
  set(box: Box, draft: Draft | null): void {
    const all = { ...this.all.get() };
    if (draft) {
      all[box] = draft;
    } else {
      delete all[box];
    }
    const { prompt, ...others } = all;
    if (box === 'prompt') {
      this.storedPrompt.set(prompt?.text || null);
    } else {
      this.storedOthers.set(Object.keys(others).length > 0 ? others : null);
    }
    this.all.set(all);
  }

  /** Put text that could not be sent back in its box, ahead of what has been typed since. */
  putBack(box: Box, text: string): void {
    const since = this.get(box)?.text;
    this.set(box, { text: since ? `${text}\n${since}` : text });
  }

  /** Bind a field to a box until the result is called. The box's next field inherits the cursor. */
  attach(box: Box, field: TextField): () => void {
    if (this.cursor?.box === box) {
      field.focus();
      field.setSelectionRange(this.cursor.start, this.cursor.end);
      this.cursor = null;
    }
    return () => {
      if (document.activeElement === field) {
        this.cursor = { box, start: field.selectionStart, end: field.selectionEnd };
        window.setTimeout(() => (this.cursor = null)); // A whole panel that closes has no successor.
        this.set(box, this.get(box) ?? { text: '' }); // The first key may be on its way.
      }
    };
  }
}

const bySession = new Map<string, Drafts>();

export function draftsOf(session: string): Drafts {
  const drafts = bySession.get(session) ?? new Drafts(session);
  bySession.set(session, drafts);
  return drafts;
}

/** The text of a box, and the way to change it, for the component that draws its `field`. */
export function useDraft(
  session: string,
  box: Box,
  field: RefObject<TextField>
): [string, (text: string) => void] {
  const drafts = draftsOf(session);
  useLayoutEffect(
    () => (field.current ? drafts.attach(box, field.current) : undefined),
    [drafts, box, field]
  );
  const text = useValue(drafts.all)[box]?.text ?? '';
  return [text, next => drafts.set(box, { ...drafts.get(box), text: next })];
}

/** Unsaved edits of notes. They outlast a search, the note's deletion, a closed tab and a reload. */
import { PageConfig } from '@jupyterlab/coreutils';
import { useState } from 'react';

import { hasText, Stored } from '../common/stored';

export interface Draft {
  /** The note's id, or `NEW`. */
  id: string;
  text: string;
  /** The note's revision when the draft began. */
  revision: number;
}

export const NEW = '';

function areDrafts(value: unknown): value is Draft[] {
  return (
    Array.isArray(value) &&
    value.every(each => hasText(each, 'id', 'text') && typeof each.revision === 'number')
  );
}

function stored(): Stored<Draft[]> {
  return new Stored(`notes:${PageConfig.getBaseUrl()}`, areDrafts, 'sessionStorage');
}

export function useDrafts() {
  const [drafts, setDrafts] = useState(() => stored().get() ?? []);
  const change = (changed: (old: Draft[]) => Draft[]) =>
    setDrafts(old => {
      const next = changed(old);
      stored().set(next.length > 0 ? next : null);
      return next;
    });
  return {
    drafts,
    put: (draft: Draft) =>
      change(old =>
        old.some(({ id }) => id === draft.id)
          ? old.map(each => (each.id === draft.id ? draft : each))
          : [...old, draft]
      ),
    drop: (id: string) => change(old => old.filter(each => each.id !== id))
  };
}

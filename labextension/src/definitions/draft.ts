/** Keeps unsaved edits through a reload or a closed tab, but no longer: they may hold tokens. */
import { PageConfig } from '@jupyterlab/coreutils';

import type { Source } from '../launch/api';

export type Draft = Omit<Source, 'path'>;

function key(subject: string): string {
  return `jupyter-agents:definition:${PageConfig.getBaseUrl()}:${subject}`;
}

export function recall(subject: string): Draft | null {
  try {
    return JSON.parse(sessionStorage.getItem(key(subject)) ?? 'null') as Draft | null;
  } catch {
    return null;
  }
}

export function keep(subject: string, draft: Draft | null): void {
  try {
    if (draft) {
      sessionStorage.setItem(key(subject), JSON.stringify(draft));
    } else {
      sessionStorage.removeItem(key(subject));
    }
  } catch {
    // With storage full or forbidden, the edits last as long as the editor does.
  }
}

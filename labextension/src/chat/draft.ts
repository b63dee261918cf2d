/** Keeps what is typed but not sent in this browser, so that a reload does not lose it. */

function key(session: string): string {
  return `jupyter-agents:draft:${session}`;
}

export function readDraft(session: string): string {
  try {
    return localStorage.getItem(key(session)) ?? '';
  } catch {
    return ''; // Storage is switched off.
  }
}

export function writeDraft(session: string, text: string): void {
  try {
    if (text) {
      localStorage.setItem(key(session), text);
    } else {
      localStorage.removeItem(key(session));
    }
  } catch {
    // Storage is full or switched off. The text is still in the box.
  }
}

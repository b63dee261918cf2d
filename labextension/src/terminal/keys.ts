/** Decides what reaches the program: nearly every key, and none of xterm.js's own answers. */
import type { Terminal } from '@xterm/xterm';

const MAC = /Mac/.test(navigator.platform);

export interface Shortcuts {
  find(): void;
  /** Tab and Escape are the program's, so another key has to lead out. */
  leave(backward: boolean): void;
}

export function routeKeys(terminal: Terminal, shortcuts: Shortcuts): void {
  const actionOf = (event: KeyboardEvent): (() => void) | 'browser' | null => {
    const { shiftKey, ctrlKey, metaKey, altKey } = event;
    const key = event.key.toLowerCase();
    if (key === 'enter' && shiftKey && !ctrlKey && !altKey) {
      return () => terminal.input('\x1b\r'); // What agents take as a new line.
    }
    if (key === 'f6') {
      return () => shortcuts.leave(shiftKey);
    }
    if (altKey || !(MAC ? metaKey : ctrlKey)) {
      return null;
    }
    if (key === 'f' && (MAC || shiftKey)) {
      return () => shortcuts.find();
    }
    if (key === 'c' && (shiftKey || terminal.hasSelection())) {
      return () => {
        document.execCommand('copy'); // Unlike navigator.clipboard, it works without HTTPS.
        terminal.clearSelection();
      };
    }
    return key === 'v' ? 'browser' : null;
  };
  terminal.attachCustomKeyEventHandler(event => {
    const action = event.isComposing ? null : actionOf(event);
    if (typeof action === 'function') {
      event.preventDefault();
      if (event.type === 'keydown') {
        action();
      }
    }
    return action === null;
  });
}

/** The server answers the program's queries, once, however many windows there are. */
export function silenceAnswers({ parser }: Terminal): void {
  const handled = () => true;
  for (const prefix of [undefined, '?', '>', '=']) {
    parser.registerCsiHandler({ prefix, final: 'c' }, handled);
    parser.registerCsiHandler({ prefix, final: 'n' }, handled);
    parser.registerCsiHandler({ prefix, intermediates: '$', final: 'p' }, handled);
  }
  parser.registerCsiHandler({ prefix: '>', final: 'q' }, handled);
  parser.registerDcsHandler({ intermediates: '$', final: 'q' }, handled);
  for (const colour of [4, 10, 11, 12]) {
    parser.registerOscHandler(colour, data => data.includes('?'));
  }
}

/** Whether input is only a report of focus or of the mouse, which nobody typed. */
export function isReport(data: string): boolean {
  return data.startsWith('\x1b[') && 'IO<M'.includes(data.charAt(2));
}

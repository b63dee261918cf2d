/** Keeps what opens slowly from taking the focus once the person has clicked elsewhere. */
import type { ReactWidget } from '@jupyterlab/ui-components';

let clicks = 0;

document.addEventListener(
  'mousedown',
  ({ detail, target }) => {
    // The rest of a double click, or the answer to a dialog, belongs to what was asked for.
    if (detail < 2 && !(target instanceof Element && target.closest('.jp-Dialog'))) {
      clicks += 1;
    }
  },
  { capture: true }
);

/** Call it before a wait. Afterwards, its result says whether the focus may still be taken. */
export function reserveFocus(): () => boolean {
  const before = clicks;
  return () => clicks === before;
}

/** A panel asks for the focus as it opens, before React has drawn what should take it. */
export function focusOnceDrawn(widget: ReactWidget, focus: () => void): void {
  const mayFocus = reserveFocus();
  void Promise.resolve(widget.renderPromise).then(() =>
    requestAnimationFrame(() => {
      const { activeElement } = document;
      if (mayFocus() && (!widget.node.contains(activeElement) || activeElement === widget.node)) {
        focus();
      }
    })
  );
}

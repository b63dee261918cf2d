/** Keeps what opens slowly from taking the focus once the person has clicked elsewhere. */
import type { Widget } from '@lumino/widgets';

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

/** Call this before a wait. The function that it returns says whether the focus may still be taken. */
export function reserveFocus(): () => boolean {
  const before = clicks;
  return () => clicks === before;
}

/** A panel asks for the focus as it opens, before React has drawn what should take it. */
export function focusOnceDrawn(widget: Widget, focus: () => void): void {
  const mayFocus = reserveFocus();
  const { node } = widget;
  // Not the widget's `renderPromise`, which waits until the page is idle: that can take many
  // seconds.
  const look = (): void => {
    const { activeElement } = document;
    if (widget.isVisible && node.childElementCount === 0) {
      requestAnimationFrame(look);
    } else if (mayFocus() && (!node.contains(activeElement) || activeElement === node)) {
      focus();
    }
  };
  requestAnimationFrame(look);
}

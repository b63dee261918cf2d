/** Brings a cell into view, and holds it there while the notebook is still being laid out. */
import type { Notebook } from '@jupyterlab/notebook';

const HOLD_MS = 30_000;
const GESTURES = ['wheel', 'pointerdown', 'keydown'];

let holding: AbortController | undefined;

/**
 * JupyterLab scrolls once, perhaps before the cells above have been drawn. So as the notebook
 * grows, this scrolls again whenever the cell is out of sight, until the person does anything.
 */
export async function scrollToCell(notebook: Notebook, index: number): Promise<void> {
  const cell = notebook.widgets[index];
  if (!cell) {
    return;
  }
  holding?.abort();
  const hold = (holding = new AbortController());
  const scroll = async (): Promise<void> => {
    if (!hold.signal.aborted && !cell.isDisposed) {
      await notebook.scrollToItem(notebook.widgets.indexOf(cell), 'center').catch(() => undefined);
    }
  };
  const scrollIfOutOfSight = (): void => {
    const [place, view] = [
      cell.node.getBoundingClientRect(),
      notebook.node.getBoundingClientRect()
    ];
    if (place.bottom <= view.top || place.top >= view.bottom) {
      void scroll();
    }
  };
  const sizes = new ResizeObserver(scrollIfOutOfSight);
  hold.signal.addEventListener('abort', () => sizes.disconnect());
  for (const gesture of GESTURES) {
    const options = { capture: true, passive: true, signal: hold.signal };
    window.addEventListener(gesture, () => hold.abort(), options);
  }
  await scroll();
  if (!hold.signal.aborted) {
    sizes.observe(notebook.viewportNode);
    window.setTimeout(() => hold.abort(), HOLD_MS);
  }
}

/**
 * Moves the focus when the control that has it is removed or disabled. After the person's own
 * action it goes to a neighbour. Otherwise their next keys were meant for the control that has
 * gone, so it goes to the space around, where keys do nothing.
 */
import { OURS } from './ours';
import { follows, stopsIn } from './stops';

/** The focus never leaves one of these. When one closes, JupyterLab decides where it goes. */
const FRAMES = '.jp-MainAreaWidget, .jp-Agents-sidebar, .jp-Dialog';
const FIELDS = 'input, textarea, [contenteditable]';

/**
 * Where a control stood: the control and its ancestors in the frame, each with its previous
 * sibling.
 */
type Place = { node: Element; parent: HTMLElement; earlier: Element | null }[];

export class FocusKeeper {
  private place: Place = [];
  /** Whether the last thing that the person did was to press the control, or submit or leave it. */
  private pressed = false;
  private readonly changes = new MutationObserver(() => this.recover(this.place, this.pressed));

  constructor() {
    document.addEventListener('focusin', ({ target }) => this.watch(target), true);
    // Whoever clicks on plain text has put the focus away themselves.
    document.addEventListener('pointerdown', () => this.watch(null), true);
    document.addEventListener(
      'click',
      () => {
        this.watch(document.activeElement);
        this.pressed = !document.activeElement?.matches(FIELDS);
      },
      true
    );
    document.addEventListener(
      'keydown',
      ({ key, shiftKey }) => (this.pressed = (key === 'Enter' && !shiftKey) || key === 'Escape'),
      true
    );
  }

  /** For a dialog: call the result once it has closed, in case its opener has gone meanwhile. */
  remember(): () => void {
    const { place } = this;
    return () => this.recover(place, true);
  }

  /** Only the path to the control is observed, so that a streaming reply costs nothing. */
  private watch(target: EventTarget | null): void {
    this.changes.disconnect();
    this.place = [];
    this.pressed = false;
    if (!(target instanceof Element) || !target.closest(OURS)) {
      return;
    }
    this.changes.observe(target, { attributeFilter: ['disabled'] });
    const frame = target.closest(FRAMES);
    for (let node = target; frame && node !== frame && node.parentElement;) {
      const parent = node.parentElement;
      this.place.push({ node, parent, earlier: node.previousElementSibling });
      this.changes.observe(parent, { childList: true });
      node = parent;
    }
  }

  private recover(place: Place, pressed: boolean): void {
    const control = place[0]?.node;
    const lost = document.activeElement === document.body || document.activeElement === control;
    if (!control || !lost || (control.isConnected && !control.matches(':disabled'))) {
      return;
    }
    for (const { parent, earlier } of place.filter(({ parent }) => parent.isConnected)) {
      (pressed ? neighbourIn(parent, earlier) : focusableOnce(parent))?.focus({
        preventScroll: true
      });
      if (document.activeElement !== document.body && document.activeElement !== control) {
        return;
      }
    }
  }
}

function neighbourIn(parent: HTMLElement, earlier: Element | null): HTMLElement | null {
  const controls = stopsIn(parent);
  return (
    controls.find(each => !earlier?.isConnected || follows(each, earlier)) ??
    controls.at(-1) ??
    (parent.hasAttribute('tabindex') ? parent : null)
  );
}

/** Lets a plain element take the focus, this once. Tab then goes on from there. */
function focusableOnce(parent: HTMLElement): HTMLElement {
  if (!parent.hasAttribute('tabindex')) {
    parent.tabIndex = -1;
    parent.style.outline = 'none';
    parent.addEventListener('blur', () => parent.removeAttribute('tabindex'), { once: true });
  }
  return parent;
}

/** Gives the focus to a neighbour when the control that has it is removed or disabled. */
import { follows, stopsIn } from './stops';

const OURS = [
  '.jp-Agents-panel',
  '.jp-Agents-view',
  '.jp-Agents-sidebar',
  '.jp-Agents-dialog',
  '.jp-Agents-trouble',
  '.jp-Agents-editChip'
].join();
/** The focus never leaves one of these. When one closes, JupyterLab decides where it goes. */
const FRAMES = '.jp-MainAreaWidget, .jp-Agents-sidebar, .jp-Dialog';

/** Where a control stood: it and each of its ancestors in the frame, with what came before each. */
type Place = { node: Element; parent: HTMLElement; earlier: Element | null }[];

export class FocusKeeper {
  private place: Place = [];
  private readonly changes = new MutationObserver(() => this.recover(this.place));

  constructor() {
    document.addEventListener('focusin', ({ target }) => this.watch(target), true);
    // Whoever clicks on plain text has put the focus away themselves.
    document.addEventListener('pointerdown', () => this.watch(null), true);
    document.addEventListener('click', () => this.watch(document.activeElement), true);
  }

  /** For a dialog: call the result once it has closed, in case its opener has gone meanwhile. */
  remember(): () => void {
    const { place } = this;
    return () => this.recover(place);
  }

  /** Only the path to the control is observed, so that a streaming reply costs nothing. */
  private watch(target: EventTarget | null): void {
    this.changes.disconnect();
    this.place = [];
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

  private recover(place: Place): void {
    const control = place[0]?.node;
    const lost = document.activeElement === document.body || document.activeElement === control;
    if (!control || !lost || (control.isConnected && !control.matches(':disabled'))) {
      return;
    }
    for (const { parent, earlier } of place.filter(({ parent }) => parent.isConnected)) {
      const controls = stopsIn(parent);
      const successor =
        controls.find(each => !earlier?.isConnected || follows(each, earlier)) ??
        controls.at(-1) ??
        (parent.hasAttribute('tabindex') ? parent : null);
      if (successor) {
        successor.focus({ preventScroll: true });
        return;
      }
    }
  }
}

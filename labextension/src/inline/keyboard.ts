/**
 * Keeps the keyboard in a field until the person leaves it. A notebook moves the focus to a cell
 * whenever cells come or go, and there the rest of a sentence would add, convert and delete cells.
 */
export class KeyboardHold {
  private held = false;
  private readonly listening = new AbortController();

  /** @param box What the focus may move about in. */
  constructor(
    private readonly notebook: HTMLElement,
    private readonly box: HTMLElement,
    private readonly field: HTMLTextAreaElement
  ) {
    const options = { capture: true, signal: this.listening.signal };
    window.addEventListener('pointerdown', e => (this.held &&= this.inBox(e)), options);
    window.addEventListener('focusin', event => this.focusMoved(event), options);
    window.addEventListener('keydown', event => this.keyDown(event), options);
  }

  /** Take the focus back, if it went without the person's doing. */
  reclaim(): void {
    if (this.held && !this.box.contains(document.activeElement)) {
      this.field.focus({ preventScroll: true });
    }
  }

  dispose(): void {
    this.held = false;
    this.listening.abort();
  }

  private inBox({ target }: Event): boolean {
    return target instanceof Node && this.box.contains(target);
  }

  private focusMoved(event: FocusEvent): void {
    this.held = this.inBox(event) || (this.held && this.notebook.contains(event.target as Node));
    queueMicrotask(() => this.reclaim());
  }

  private keyDown(event: KeyboardEvent): void {
    if (event.key === 'Tab') {
      this.held = false;
    } else if (this.held && !this.inBox(event)) {
      event.stopImmediatePropagation();
      this.reclaim();
      // The field cannot take the focus while its cell is being drawn.
      if (document.activeElement !== this.field) {
        event.preventDefault();
        if ([...event.key].length === 1 && !event.ctrlKey && !event.metaKey) {
          this.field.setRangeText(
            event.key,
            this.field.selectionStart,
            this.field.selectionEnd,
            'end'
          );
          this.field.dispatchEvent(new Event('input'));
        }
      }
    }
  }
}

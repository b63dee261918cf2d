/** The places where Tab stops. */

const CONTROLS = 'a[href], button, input, select, textarea, summary, [tabindex]';

export function stopsIn(node: Element): HTMLElement[] {
  return [...node.querySelectorAll<HTMLElement>(CONTROLS)].filter(
    control => control.tabIndex >= 0 && !control.matches(':disabled') && !!control.offsetParent
  );
}

/** Whether a control comes after a node, and is not inside it. */
export function follows(control: Element, node: Element): boolean {
  return node.compareDocumentPosition(control) === Node.DOCUMENT_POSITION_FOLLOWING;
}

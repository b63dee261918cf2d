/**
 * Makes a double click, or Enter held down, press one button once. The second press would send
 * again, or land on whatever has moved into that place: the next approval's Allow, say.
 */
import { OURS } from './ours';

const BUTTONS = `:is(${OURS}, .jp-Dialog:has(.jp-Agents-dialog)) button`;
/** These only change what is shown, and people press them in quick succession. */
const REPEATING = '[data-repeats], [aria-expanded], [aria-pressed]';

export function ignoreRepeatedPresses(): void {
  const ignore = (event: Event): void => {
    const button = event.target instanceof Element && event.target.closest(BUTTONS);
    if (button && !button.matches(REPEATING)) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  window.addEventListener('click', event => event.detail > 1 && ignore(event), true);
  window.addEventListener(
    'keydown',
    event => event.repeat && event.key === 'Enter' && ignore(event),
    true
  );
}

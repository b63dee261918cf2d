/** Tells a session's chat that this person has prompted it from somewhere other than its box. */
import { Signal } from '@lumino/signaling';

/** Emits the session's id. The chat then shows its end, where the answer will be. */
export const prompted = new Signal<object, string>({});

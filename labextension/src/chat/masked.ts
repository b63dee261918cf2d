/** Recognises a prompt that came back from the server with its secrets masked. */
import type { Reference } from '../client/types';

export const HIDDEN = '[hidden]';

/** Whether an agent would get the mark in place of a secret. */
export function isMasked(text: string, context: readonly Reference[]): boolean {
  return [text, ...context.map(each => each.text)].some(each => each?.includes(HIDDEN));
}

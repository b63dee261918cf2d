/** Which session this page follows, if any. It is one person's choice, and is not shared. */
import { Value } from '../client/value';

export const following = new Value<string | null>(null);

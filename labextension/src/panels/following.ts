/** Which session this page follows, if any. The choice is not shared with other people. */
import { Value } from '../client/value';

export const following = new Value<string | null>(null);

/** What nearly every part of the interface needs. */
import type { CommandRegistry } from '@lumino/commands';

import type { AgentsClient } from '../client/client';

export interface Services {
  client: AgentsClient;
  commands: CommandRegistry;
}

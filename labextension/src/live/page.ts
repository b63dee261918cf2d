/** What the parts of an open document need from the page. */
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';

import type { AgentsClient } from '../client/client';

export interface Page {
  client: AgentsClient;
  commands: CommandRegistry;
  trans: TranslationBundle;
}

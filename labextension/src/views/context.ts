/** What every part of a review or history view needs. */
import type { IRenderMimeRegistry } from '@jupyterlab/rendermime';
import type { CommandRegistry } from '@lumino/commands';
import { createContext, useContext } from 'react';

import type { AgentsClient } from '../client/client';
import type { Value } from '../client/value';
import type { Surroundings } from '../markdown/context';

export interface ViewServices extends Omit<Surroundings, 'place'> {
  client: AgentsClient;
  commands: CommandRegistry;
  rendermime: IRenderMimeRegistry;
}

export interface View extends ViewServices {
  visible: Value<boolean>;
}

export const ViewContext = createContext<View | null>(null);

export function useView(): View {
  const view = useContext(ViewContext);
  if (!view) {
    throw new Error('This belongs inside a review or history view');
  }
  return view;
}

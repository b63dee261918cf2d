/** What every part of one chat needs, and never changes while it is open. */
import type { TranslationBundle } from '@jupyterlab/translation';
import type { CommandRegistry } from '@lumino/commands';
import { createContext, useContext } from 'react';

import type { AgentsClient } from '../client/client';
import type { Reference } from '../client/types';
import type { Pointers } from '../context/pointers';

export interface ChatServices {
  /** The session's id. */
  id: string;
  client: AgentsClient;
  commands: CommandRegistry;
  pointers: Pointers;
  trans: TranslationBundle;
}

export interface ChatHandle extends ChatServices {
  /** Send a prompt, and go to the end of the transcript. Resolves to whether it was stored. */
  send: (text: string, context?: Reference[]) => Promise<boolean>;
  focusPrompt: () => void;
}

export const ChatContext = createContext<ChatHandle | null>(null);

export function useChat(): ChatHandle {
  const chat = useContext(ChatContext);
  if (!chat) {
    throw new Error('This belongs inside a chat');
  }
  return chat;
}

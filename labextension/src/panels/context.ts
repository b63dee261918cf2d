/** What every part of one session's panel needs, chat or terminal. None of it changes. */
import type { Reference } from '../client/types';
import { requiredContext } from '../common/hooks';
import type { Services } from '../common/services';
import type { Pointers } from '../documents/pointers';

export interface ChatServices extends Services {
  /** The session's id. */
  id: string;
  pointers: Pointers;
  /** Whether the chat is a column beside other attempts, whose view has the notices and files. */
  beside?: boolean;
}

export interface ChatHandle extends ChatServices {
  /** Send a prompt, and go to the end of the transcript. Resolves to false if sending fails. */
  send: (text: string, context?: Reference[]) => Promise<boolean>;
  focusPrompt: () => void;
}

export const [ChatContext, useChat] = requiredContext<ChatHandle>('ChatContext');

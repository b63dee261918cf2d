/** A session's comments and this person's drafts, grouped by what they are about. */
import { useCallback, useRef } from 'react';

import type { Comment, Spot } from '../client/types';
import { requiredContext, useSession, useValue } from '../common/hooks';
import { useView } from '../views/context';
import { useLoaded, useRevision } from '../views/loading';
import { type Draft, draftsOf, setDraft } from './drafts';
import { keyOf } from './spots';

export interface Thread {
  key: string;
  spot: Spot;
  comments: Comment[];
  drafts: [key: string, draft: Draft][];
}

export type Comments = ReturnType<typeof useLoadedComments>;

export const [CommentsContext, useComments] = requiredContext<Comments>('CommentsContext');

const noFiles = () => false;

export function useLoadedComments(session: string) {
  const { client } = useView();
  // A prompt that leaves the queue may have been withdrawn, which brings its comments back.
  const queued = useSession(client, session)?.queue.length;
  const loaded = useLoaded(
    useCallback(
      () => client.api.get('/sessions/{session}/review/comments', { session }),
      [client, session]
    ),
    `${useRevision(noFiles)} ${queued}`
  );
  const drafts = useValue(draftsOf(session));
  const threads = new Map<string, Thread>();
  const at = (spot: Spot) => {
    const key = keyOf(spot);
    return threads.get(key) ?? threads.set(key, { key, spot, comments: [], drafts: [] }).get(key)!;
  };
  loaded.value?.comments.forEach(comment => at(comment.spot).comments.push(comment));
  Object.entries(drafts).forEach(entry => at(entry[1].spot).drafts.push(entry));

  /** The draft whose box is to take the focus, and what had the focus before. */
  const opening = useRef<{ key?: string; cursor?: [number, number]; from?: Element | null }>({});
  const open = (key: string, draft: Draft) => {
    const existing = draftsOf(session).get();
    for (const [other, { text }] of Object.entries(existing)) {
      if (other !== key && !text) {
        setDraft(session, other, null);
      }
    }
    opening.current = { key, from: document.activeElement };
    setDraft(session, key, { ...(existing[key] ?? draft) });
  };
  return { session, loaded, threads: [...threads.values()], opening, open };
}

export function isWaiting({ comments, drafts }: Thread): boolean {
  return drafts.length > 0 || comments.some(comment => !comment.sent);
}

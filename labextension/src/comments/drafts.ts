/** Comments that are still being typed. They outlast their box, the review's tab and a reload. */
import type { Spot } from '../client/types';
import { Value } from '../client/value';
import { hasText, Stored } from '../common/stored';

export interface Draft {
  text: string;
  spot: Spot;
  turns: string[];
  /** The comment that this is to replace. */
  edits?: string;
}

/** By the id of the comment that is edited, or else by the key of the spot. */
export type Drafts = Readonly<Record<string, Draft>>;

function areDrafts(value: unknown): value is Drafts {
  const isDraft = (draft: unknown) =>
    hasText(draft, 'text') && hasText(draft.spot, 'path') && Array.isArray(draft.turns);
  return value instanceof Object && Object.values(value).every(isDraft);
}

const bySession = new Map<string, { all: Value<Drafts>; stored: Stored<Drafts> }>();

function entryOf(session: string) {
  let entry = bySession.get(session);
  if (!entry) {
    const stored = new Stored(`comments:${session}`, areDrafts);
    const all = new Value(stored.get() ?? {});
    stored.onChangeElsewhere(drafts => all.set(drafts ?? {}));
    bySession.set(session, (entry = { all, stored }));
  }
  return entry;
}

export function draftsOf(session: string): Value<Drafts> {
  return entryOf(session).all;
}

/** Null removes the draft. */
export function setDraft(session: string, key: string, draft: Draft | null): void {
  const { all, stored } = entryOf(session);
  const others = Object.entries(all.get()).filter(([other]) => other !== key);
  const next = draft ? { ...all.get(), [key]: draft } : Object.fromEntries(others);
  stored.set(Object.keys(next).length > 0 ? next : null);
  all.set(next);
}

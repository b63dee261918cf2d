/** Why an open document and its file are out of step, if they are. */
import type { DocumentRegistry } from '@jupyterlab/docregistry';

import { Value } from '../client/value';

type Context = DocumentRegistry.Context;

/** The server puts the trouble into a shared document's state under this key, as JSON. */
const KEY = 'agents:trouble';
const KINDS = ['conflict', 'broken', 'deleted', 'unsaved', 'changed'] as const;

export interface Trouble {
  /** `changed` is for a document that is not shared, into which nothing can be merged. */
  kind: (typeof KINDS)[number];
  cause?: string;
  agent?: string;
  /** What was written on disk. */
  version?: string;
}

const troubles = new WeakMap<Context, Value<Trouble | null>>();

export function troubleOf(context: Context): Value<Trouble | null> {
  const known = troubles.get(context);
  if (known) {
    return known;
  }
  const trouble = new Value<Trouble | null>(null);
  troubles.set(context, trouble);
  const { collaborative, sharedModel } = context.model;
  if (collaborative) {
    trouble.set(parse(sharedModel.getState(KEY)));
    sharedModel.changed.connect((_, { stateChange }) => {
      if (stateChange?.some(({ name }) => name === KEY)) {
        trouble.set(parse(sharedModel.getState(KEY)));
      }
    });
  } else {
    // The document was saved or reloaded.
    context.fileChanged.connect(() => trouble.set(null));
  }
  return trouble;
}

/** Dismiss the trouble for everyone who has the document open. */
export function dismiss(context: Context): void {
  if (context.model.collaborative) {
    context.model.sharedModel.setState(KEY, null);
  }
  troubleOf(context).set(null);
}

/** Any collaborator's browser can write the shared state, so nothing about it is assumed. */
function parse(state: unknown): Trouble | null {
  try {
    const found = JSON.parse(state as string) as Record<string, unknown>;
    const text = (value: unknown) => (typeof value === 'string' ? value : undefined);
    const kind = KINDS.find(each => each === found.kind);
    const { cause, agent, version } = found;
    return kind ? { kind, cause: text(cause), agent: text(agent), version: text(version) } : null;
  } catch {
    return null;
  }
}

/** Keeps unsaved edits through a reload or a closed tab, but no longer: they may hold tokens. */
import { PageConfig } from '@jupyterlab/coreutils';

import type { DefinitionSource } from '../client/types';
import { hasText, isText, Stored } from '../common/stored';

export type Draft = Pick<DefinitionSource, 'name' | 'text' | 'revision'>;

function isDraft(value: unknown): value is Draft {
  return hasText(value, 'name', 'text') && (value.revision === null || isText(value.revision));
}

export function storedDraft(subject: string): Stored<Draft> {
  return new Stored(`definition:${PageConfig.getBaseUrl()}:${subject}`, isDraft, 'sessionStorage');
}

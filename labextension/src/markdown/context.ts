/** What Markdown needs from JupyterLab to draw links, images, code and math. */
import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { ILatexTypesetter } from '@jupyterlab/rendermime';
import type { TranslationBundle } from '@jupyterlab/translation';
import { createContext, useContext } from 'react';

import type { ProjectFiles } from '../documents/files';
import type { Place } from '../documents/paths';

export interface Surroundings {
  files: ProjectFiles;
  place: Place;
  languages: IEditorLanguageRegistry | null;
  typesetter: ILatexTypesetter | null;
  trans: TranslationBundle;
}

export const SurroundingsContext = createContext<Surroundings | null>(null);

export function useSurroundings(): Surroundings {
  const surroundings = useContext(SurroundingsContext);
  if (!surroundings) {
    throw new Error('Markdown is drawn only inside a SurroundingsContext');
  }
  return surroundings;
}

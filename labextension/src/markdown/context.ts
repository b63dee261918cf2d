/** What Markdown needs from JupyterLab to draw links, images, code and math. */
import type { IEditorLanguageRegistry } from '@jupyterlab/codemirror';
import type { ILatexTypesetter } from '@jupyterlab/rendermime';

import { requiredContext } from '../common/hooks';
import type { ProjectFiles } from '../documents/files';
import type { Place } from '../documents/paths';

export interface Renderers {
  files: ProjectFiles;
  languages: IEditorLanguageRegistry | null;
  typesetter: ILatexTypesetter | null;
}

export interface Surroundings extends Renderers {
  /** Where the paths in this text start. */
  place: Place;
}

export const [SurroundingsContext, useSurroundings] =
  requiredContext<Surroundings>('SurroundingsContext');

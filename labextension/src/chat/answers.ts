/** How an approval or a question ended, in words. */
import type { TranslationBundle } from '@jupyterlab/translation';

import type { Answered } from '../client/rows';

export function isAllowed({ request, answer }: Answered): boolean {
  const kind = request?.options.find(option => option.id === answer?.option)?.kind;
  return answer !== null && !kind?.startsWith('reject');
}

export function answerLabel({ answer }: Answered, trans: TranslationBundle): string {
  return answer
    ? trans.__('%1 answered: %2', answer.author.name, answer.label)
    : trans.__('The request was withdrawn');
}

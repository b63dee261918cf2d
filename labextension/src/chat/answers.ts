/** How an approval or a question ended, in words. */
import type { Answered } from '../client/rows';
import { trans } from '../translation';

export function isAllowed({ request, answer }: Answered): boolean {
  const kind = request?.options.find(option => option.id === answer?.option)?.kind;
  return answer !== null && !kind?.startsWith('reject');
}

export function answerLabel({ answer }: Answered): string {
  return answer
    ? trans.__('%1 answered: %2', answer.author.name, answer.label)
    : trans.__('The request was withdrawn');
}

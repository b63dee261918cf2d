/** Keeping an attempt, and taking one file from it: each after a preview. */
import type { AttemptResult, Outcome } from '../client/types';
import type { Services } from '../common/services';
import { announce } from '../review/applyCopy';
import { trans } from '../translation';
import { previewAndApply, type Request } from '../undo/dialogs';

type Merge = (body: {
  preview: boolean;
  without?: string[];
  overwrite?: string[];
  fold?: number;
  unfold?: string[];
}) => Promise<Outcome>;

/** Where there are conflicts, one tick settles them in the attempt's favour. */
async function merge(title: string, accept: string, send: Merge, note?: string, always = false) {
  const { conflicts } = await send({ preview: true, fold: 1 });
  const operation =
    (overwrite: string[]) =>
    ({ preview, without, fold, unfold }: Request) =>
      send({ preview, without, fold, unfold, overwrite });
  const wider = {
    label: trans.__('Where both have changed the same lines, use the attempt’s whole file'),
    operation: operation(conflicts.map(entry => entry.path))
  };
  return previewAndApply({
    ...{ title, accept, note, always },
    forward: true,
    operation: operation([]),
    wider: conflicts.length > 0 ? wider : undefined
  });
}

export function keep({ client }: Services, attempts: string, result: AttemptResult) {
  const { session, number, agent_title } = result;
  return merge(
    trans.__('Keep attempt %1, by %2?', number, agent_title),
    trans.__('Keep'),
    body => client.api.post('/attempts/{attempts}/keep', { attempts, body: { session, ...body } }),
    trans.__(
      'Its changes are merged into the project, as one step that can be undone, and its conversation goes on there. The others are put away.'
    ),
    true
  );
}

export async function take(
  services: Services,
  attempts: string,
  result: AttemptResult,
  path: string
) {
  const { api } = services.client;
  const chosen = { session: result.session, paths: [path] };
  const taken = await merge(
    trans.__('Take this file from attempt %1?', result.number),
    trans.__('Take'),
    body => api.post('/attempts/{attempts}/take', { attempts, body: { ...chosen, ...body } })
  );
  if (taken) {
    announce(services, taken);
  }
}

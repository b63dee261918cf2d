/** Share: copies a session's link, and offers the Hub's shares to someone who may make them. */
import { Clipboard, Notification } from '@jupyterlab/apputils';
import type { TranslationBundle } from '@jupyterlab/translation';

import type { Api } from '../client/api';
import type { Reply, Session } from '../client/types';
import { sessionLink } from '../panels/link';

export async function share(api: Api, session: Session, trans: TranslationBundle): Promise<void> {
  const link = sessionLink(session.id);
  Clipboard.copyToSystem(link); // At once: browsers allow it only just after the click.
  const { shares, reason } = await api.json<Reply<'/shares'>>('GET', 'shares');
  if (reason !== null) {
    Notification.success(trans.__('Link copied. %1', reason), { autoClose: 5000 });
    return;
  }
  const { showShare } = await import('./Share');
  await showShare(session.title, { api, link, shares, trans });
}

/** Share: copies a session's link, and offers the Hub's shares to someone who may make them. */
import { Clipboard, Notification } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';

import type { Api } from '../client/api';
import type { Session } from '../client/types';
import { sessionLink } from '../panels/link';
import { trans } from '../translation';

export async function share(api: Api, session: Session): Promise<void> {
  const link = sessionLink(session.id);
  Clipboard.copyToSystem(link); // At once: browsers allow it only just after the click.
  const { shares, reason } = await api.get('/shares');
  if (reason !== null) {
    const actions = tokenOffer(link, api.settings.token);
    Notification.success(trans.__('Link copied. %1', reason), { autoClose: 15000, actions });
    return;
  }
  const { showShare } = await import('./Share');
  await showShare(session.title, { api, link, shares });
}

/** A lone server's token lets a guest in. On a Hub the page's token is this person's own. */
function tokenOffer(link: string, token: string): Notification.IAction[] {
  if (!token || PageConfig.getOption('hubPrefix')) {
    return [];
  }
  const warning = trans.__('Whoever has that link can run code on this server, as you can.');
  const callback = () => {
    Clipboard.copyToSystem(`${link}&token=${encodeURIComponent(token)}`);
    Notification.warning(trans.__('Copied with the token. %1', warning), { autoClose: 8000 });
  };
  return [{ label: trans.__('Copy with Token'), caption: warning, callback }];
}

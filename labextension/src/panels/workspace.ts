/** Gives each collaborator a JupyterLab workspace, where all would share one set of tabs. */
import { PageConfig } from '@jupyterlab/coreutils';
import { UUID } from '@lumino/coreutils';

import { hubHost } from '../client/role';
import { isText, Stored } from '../common/stored';
import { isPhone } from './linked';

/**
 * Call this as the extension loads, before JupyterLab reads which workspace to restore.
 *
 * @param invited Whether a link to a session has brought this person here.
 */
export function chooseWorkspace(invited: boolean): void {
  const shared = PageConfig.defaultWorkspace;
  if (PageConfig.getOption('workspace') === shared) {
    const own = PageConfig.getOption('hubPrefix') ? ofHubVisitor() : ofGuest(invited);
    // A link rearranges a phone's window, which must not happen to the layout at the desk.
    PageConfig.setOption('workspace', (own || shared) + (invited && isPhone() ? '-phone' : ''));
  }
}

/** Empty for the server's owner. The name must fit an address, and a disk that ignores case. */
function ofHubVisitor(): string {
  const user = PageConfig.getOption('hubUser');
  const name = user.replace(/[^a-z\d]/gu, sign => `-${sign.codePointAt(0)!.toString(36)}-`);
  return hubHost() ? `user-${name}` : '';
}

/**
 * Without a Hub nobody is known as the owner. A browser is a guest's if it first comes by a link,
 * or while someone else is here. Empty for any other.
 */
function ofGuest(invited: boolean): string {
  const stored = new Stored(`workspace:${PageConfig.getBaseUrl()}`, isText);
  const guest = invited || PageConfig.getOption('agentsOthersHere') === 'true';
  const name = stored.get() ?? (guest ? `guest-${UUID.uuid4().slice(0, 8)}` : '');
  stored.set(name);
  return name;
}

/** Finds the session that edits a cell, without opening its panel. */
import { PathExt } from '@jupyterlab/coreutils';

import type { Session } from '../client/types';
import { CommandIDs } from '../common/commands';
import type { Services } from '../common/services';
import { isText, Stored } from '../common/stored';
import type { Pointers } from '../documents/pointers';
import type { Renderers } from '../markdown/context';
import type { SessionPanels } from '../panels/panels';
import { trans } from '../translation';

export interface InlineServices extends Services {
  panels: SessionPanels;
  pointers: Pointers;
  renderers: Renderers;
}

const lastUsed = new Stored('cell-session', isText);

/** The session whose private copy holds this document, if one does. */
export function ownerOf({ client }: InlineServices, path: string): Session | undefined {
  const all = [...client.sessions.get().values()];
  return all.find(({ files_at }) => files_at && path.startsWith(PathExt.join(files_at) + '/'));
}

/** The chat that the person last used, or else the session of their last edit in a cell. */
export function existingFor(services: InlineServices, path: string): Session | undefined {
  const { client, panels } = services;
  const open: (string | null | undefined)[] = [panels.tracker.currentWidget?.session];
  panels.tracker.forEach(panel => open.push(panel.session));
  const reaches = ({ cwd, driver, task, archived, files_at }: Session) =>
    driver !== 'terminal' &&
    !(task || archived || files_at) &&
    (!cwd || path.startsWith(`${cwd}/`));
  return (
    ownerOf(services, path) ??
    [...open, lastUsed.get()]
      .map(id => client.sessions.get().get(id ?? ''))
      .find(session => session && reaches(session))
  );
}

export function usualAgent({ client }: InlineServices) {
  const chats = client.definitions
    .get()
    .filter(each => each.driver !== 'terminal' && !each.install);
  return chats.find(each => each.default) ?? chats.find(each => each.launchable) ?? chats[0];
}

export async function sessionFor(services: InlineServices, path: string): Promise<Session> {
  const session = existingFor(services, path) ?? (await create(services, path));
  lastUsed.set(session.id);
  return session;
}

async function create(services: InlineServices, notebook: string): Promise<Session> {
  const { client, commands } = services;
  const agent = usualAgent(services);
  if (!agent) {
    throw new Error(trans.__('No agent is installed. Choose More Agents in the Launcher.'));
  }
  if (agent.sign_in) {
    await commands.execute(CommandIDs.signIn, { program: agent.sign_in });
  }
  const body = { agent: agent.name, cwd: PathExt.dirname(notebook), notebook };
  return client.remember(await client.api.post('/sessions', { body }));
}

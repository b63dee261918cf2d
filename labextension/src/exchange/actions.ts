/** What a person can do with one of a session's files. */
import { Notification } from '@jupyterlab/apputils';
import { PathExt } from '@jupyterlab/coreutils';
import type { CommandRegistry } from '@lumino/commands';

import { nullOn } from '../client/errors';
import type { SessionFile } from '../client/types';
import { askForText } from '../common/askForText';
import { CommandIDs } from '../common/commands';
import { agrees } from '../common/dialog';
import { attempt } from '../common/report';
import type { Services } from '../common/services';
import { trans } from '../translation';

export function openFile(commands: CommandRegistry, { session, id, name }: SessionFile): void {
  void commands.execute(CommandIDs.openFiles, { session, file: id, name });
}

export async function saveToProject(services: Services, file: SessionFile): Promise<void> {
  const { client, commands } = services;
  const save = (path: string, overwrite: boolean) =>
    client.api.post('/sessions/{session}/files/{file}/save', {
      session: file.session,
      file: file.id,
      body: { path, overwrite }
    });
  let path = PathExt.join(client.sessions.get().get(file.session)?.cwd ?? '', file.name);
  for (;;) {
    let saved = await askForText({
      title: trans.__('Save to Project'),
      label: trans.__('Path in the project'),
      text: path,
      accept: trans.__('Save'),
      submit: typed => save((path = typed), false).catch(nullOn(409))
    });
    if (saved === undefined) {
      return;
    }
    if (!saved && (await mayReplace(path))) {
      saved = await save(path, true);
    }
    if (saved) {
      const open = () =>
        void attempt(
          trans.__('Could not open %1', path),
          commands.execute('docmanager:open', saved)
        );
      Notification.success(trans.__('Saved %1', saved.path), {
        autoClose: 5000,
        actions: [{ label: trans.__('Open'), callback: open }]
      });
      return;
    }
  }
}

function mayReplace(path: string): Promise<boolean> {
  return agrees(
    trans.__('Replace the file?'),
    trans.__('%1 exists already. If history covers it, you can get it back there.', path),
    trans.__('Replace'),
    trans.__('Choose Another Name')
  );
}

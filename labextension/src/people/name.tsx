/** With no Hub, Jupyter makes a name up. A person replaces it once, and this browser keeps it. */
import type { JupyterFrontEndPlugin } from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import React from 'react';

import type { AgentsClient } from '../client/client';
import type { Person } from '../client/types';
import { askForText } from '../common/askForText';
import { CommandIDs, takes } from '../common/commands';
import { useSession, useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { isText, Stored } from '../common/stored';
import { useChat } from '../panels/context';
import { IAgentsClient } from '../tokens';
import { trans } from '../translation';

/** Jupyter holds the name in its login cookie, which expires, and goes at logout. */
const chosen = new Stored('name', isText);
const LONGEST = 60;

function isMadeUp({ username, name }: Person): boolean {
  return name.startsWith('Anonymous ') && /^[0-9a-f]{32}$/.test(username);
}

/** Beside a person's own made-up name, the way to change it. */
export function NameOffer({ author }: { author: Person }) {
  const { client, commands } = useChat();
  const me = useValue(client.status)?.user;
  return (
    me?.username === author.username &&
    isMadeUp(me) && (
      <button
        type="button"
        className="jp-Agents-nameOffer"
        onClick={() => void commands.execute(CommandIDs.setName)}
      >
        {trans.__('Set your name')}
      </button>
    )
  );
}

/** In company, a made-up name would stand on a person's answers and edits before any prompt. */
export function NameLine() {
  const { id, client } = useChat();
  const me = useValue(client.status)?.user;
  const company = useSession(client, id)?.watchers.some(each => each.username !== me?.username);
  return (
    me &&
    isMadeUp(me) &&
    company && (
      <p className="jp-Agents-nameLine">
        {trans.__('The others see you as %1.', me.name)} <NameOffer author={me} />
      </p>
    )
  );
}

export const namePlugin: JupyterFrontEndPlugin<void> = {
  id: 'jupyter-agents:name',
  description: 'Lets a person choose the name on their prompts and versions, where no Hub does.',
  autoStart: true,
  requires: [IAgentsClient],
  optional: [ICommandPalette],
  activate: (
    { commands, serviceManager },
    client: AgentsClient,
    palette: ICommandPalette | null
  ) => {
    if (PageConfig.getOption('hubPrefix')) {
      return;
    }

    const rename = async (name: string): Promise<void> => {
      const initials = name.split(/\s+/, 2).map(word => [...word][0]);
      await client.api.updateMe({ name, display_name: name, initials: initials.join('') });
      chosen.set(name);
      client.socket.reopen(); // The server passes a new socket's name on to open documents.
      await serviceManager.user.refreshUser();
    };

    let restored = false;
    const restore = (): void => {
      const [me, kept] = [client.status.get()?.user, chosen.get()];
      if (me && kept && isMadeUp(me) && !restored) {
        restored = true;
        void attempt(trans.__('Could not set your name'), rename(kept));
      }
    };
    client.status.changed.connect(restore);
    restore();

    commands.addCommand(CommandIDs.setName, {
      label: trans.__('Set Your Name…'),
      caption: trans.__('Choose the name on your prompts, answers and saves'),
      describedBy: takes(),
      execute: async () => {
        const me = client.status.get()?.user;
        const asked = askForText({
          title: trans.__('Your Name'),
          label: trans.__('Shown on your prompts, answers and saves from now on'),
          text: me && !isMadeUp(me) ? me.name : '',
          maxLength: LONGEST,
          accept: trans.__('Set'),
          submit: rename
        });
        await attempt(trans.__('Could not set your name'), asked);
      }
    });
    palette?.addItem({ command: CommandIDs.setName, category: trans.__('Agents') });
  }
};

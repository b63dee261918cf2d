/** Uploads the files that are dropped or pasted on a terminal, and types their paths into it. */
import React, { useEffect, useState } from 'react';

import { useChat } from '../panels/context';
import { trans } from '../translation';
import { UploadChips } from './Attachments';
import { receiveFiles } from './receiving';
import { Uploads } from './uploads';

export function TerminalDrops({ node, paste }: { node: HTMLElement; paste: (s: string) => void }) {
  const { id, client, focusPrompt } = useChat();
  const [uploads] = useState(() => new Uploads(client.api, id));
  useEffect(() => {
    const receive = async (files: File[]) => {
      uploads.list.set(uploads.list.get().filter(upload => !upload.error));
      uploads.add(files);
      focusPrompt();
      await uploads.settled();
      const done = uploads.list.get().filter(upload => upload.location);
      uploads.list.set(uploads.list.get().filter(upload => !upload.location));
      done.forEach(({ location = '' }) => paste(`${quoted(location)} `));
    };
    const hint = trans.__('Drop files to type their paths');
    return receiveFiles(node, hint, files => void receive(files));
  }, [node, paste, uploads, focusPrompt]);
  return <UploadChips uploads={uploads} />;
}

/** Quote a path as one word for a shell. */
function quoted(path: string): string {
  return /^[\w./-]+$/.test(path) ? path : `'${path.split("'").join("'\\''")}'`;
}

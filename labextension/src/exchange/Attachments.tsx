/** Attachments: on the prompt that is being typed, and on one that was sent. */
import { Notification } from '@jupyterlab/apputils';
import { closeIcon, errorIcon, fileUploadIcon } from '@jupyterlab/ui-components';
import React, { type RefObject, useCallback, useEffect, useRef, useState } from 'react';

import type { Reference, SessionFile } from '../client/types';
import { Icon, IconButton } from '../common/controls';
import { useSeen, useValue } from '../common/hooks';
import { sizeLabel } from '../common/measures';
import { useChat } from '../panels/context';
import { trans } from '../translation';
import { useLoaded } from '../views/loading';
import { openFile } from './actions';
import { type FileId, referenceTo } from './files';
import { iconFor } from './icons';
import { LARGEST_AUTO_PREVIEW, useAddress } from './Preview';
import { receiveFiles } from './receiving';
import { type Upload, Uploads } from './uploads';

type Send = (attachments: Reference[]) => Promise<boolean>;

/** The next prompt's attachments. Files can be dropped or pasted anywhere on its chat. */
export function useAttachments(input: RefObject<HTMLElement>) {
  const { id, client, focusPrompt } = useChat();
  const [uploads] = useState(() => new Uploads(client.api, id, true));
  const chooser = useRef<HTMLInputElement>(null);
  const add = useCallback(
    (files: File[]) => {
      uploads.add(files);
      focusPrompt();
    },
    [uploads, focusPrompt]
  );
  // The box is drawn only once its session is known, so this looks for it after every render.
  useEffect(() => {
    const chat = input.current?.closest<HTMLElement>('.jp-Agents-chat');
    return chat ? receiveFiles(chat, trans.__('Drop files to attach them'), add) : undefined;
  });
  return {
    chips: <UploadChips uploads={uploads} />,
    button: (
      <>
        <IconButton
          icon={fileUploadIcon}
          needs="editor"
          label={trans.__('Attach files')}
          onClick={() => chooser.current?.click()}
        />
        <input
          ref={chooser}
          type="file"
          multiple
          hidden
          onChange={({ target }) => {
            add([...(target.files ?? [])]);
            target.value = '';
          }}
        />
      </>
    ),
    /** Hand the files to `send` once uploaded. They come back if the prompt is not stored. */
    sendWith: async (send: Send): Promise<boolean> => {
      const taken = await uploads.take();
      if (!taken) {
        const why = trans.__('A file could not be attached. Remove it, then send the prompt.');
        Notification.warning(why, { autoClose: 5000 });
        return false;
      }
      const sent = await send(taken.flatMap(({ file }) => (file ? [referenceTo(file)] : [])));
      if (!sent) {
        uploads.putBack(taken);
      }
      return sent;
    }
  };
}

export function UploadChips({ uploads }: { uploads: Uploads }) {
  const { focusPrompt } = useChat();
  const list = useValue(uploads.list);
  const remove = (upload: Upload) => (
    <IconButton
      icon={closeIcon}
      label={trans.__('Remove %1', upload.name)}
      onClick={() => {
        uploads.remove(upload);
        focusPrompt();
      }}
    />
  );
  return (
    list.length > 0 && (
      <ul className="jp-Agents-chips jp-Agents-attached" aria-label={trans.__('Attachments')}>
        {list.map(upload => (
          <li key={upload.key} data-failed={upload.error && true}>
            {upload.error ? (
              <p role="alert">
                <Icon icon={errorIcon} />
                <span>
                  <b>{upload.name}</b>: {upload.error}
                </span>
              </p>
            ) : (
              <Chip name={upload.name} file={upload.file} />
            )}
            {!upload.file && !upload.error && (
              <progress
                value={upload.progress}
                aria-label={trans.__('Uploading %1', upload.name)}
              />
            )}
            {remove(upload)}
          </li>
        ))}
      </ul>
    )
  );
}

/** The attachments among a sent prompt's context. */
export function Attached({ context }: { context: Reference[] }) {
  const { id } = useChat();
  const files = context.flatMap(({ file, path, session = id }) =>
    file ? [<Sent key={file} id={file} session={session} name={path} />] : []
  );
  return (
    files.length > 0 && (
      <ul className="jp-Agents-chips jp-Agents-attached" aria-label={trans.__('Attachments')}>
        {files}
      </ul>
    )
  );
}

function Sent({ id, session, name }: FileId & { name: string }) {
  const { client } = useChat();
  const item = useRef<HTMLLIElement>(null);
  const seen = useSeen(item);
  const { value } = useLoaded(
    useCallback(
      async () =>
        seen
          ? client.api.get('/sessions/{session}/files/{file}', { session, file: id })
          : undefined,
      [client, id, session, seen]
    )
  );
  return (
    <li ref={item}>
      <Chip name={name} file={value} />
    </li>
  );
}

function Chip({ name, file }: { name: string; file: SessionFile | undefined }) {
  const { commands } = useChat();
  const pictured = file?.preview === 'image' && file.size <= LARGEST_AUTO_PREVIEW;
  return (
    <button type="button" title={name} onClick={() => file && openFile(commands, file)}>
      {pictured ? <Thumbnail file={file} /> : <Icon icon={iconFor(file)} />}
      <span className="jp-Agents-line">{name}</span> {file && <small>{sizeLabel(file.size)}</small>}
    </button>
  );
}

function Thumbnail({ file }: { file: SessionFile }) {
  const { value } = useAddress(useChat().client.api, file);
  return value ? <img src={value} alt="" /> : <Icon icon={iconFor(file)} />;
}

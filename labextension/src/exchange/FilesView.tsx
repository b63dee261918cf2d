/** The tab that shows one of a session's files in full, or lists them all. */
import React, { useCallback } from 'react';

import { useSession } from '../common/hooks';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useLoaded } from '../views/loading';
import type { TabProps } from '../views/tabs';
import { Artifacts, FileName, SaveButtons } from './Artifact';
import type { FileId } from './files';
import { Preview } from './Preview';

/** Without a `file` the view lists all of the session's files. */
export type FileArgs = { session: string; file?: string; name?: string };

export function FilesView({ args: { session, file } }: TabProps<FileArgs>) {
  return file ? <OneFile session={session} id={file} /> : <AllFiles session={session} />;
}

function OneFile({ session, id }: FileId) {
  const view = useView();
  const { client } = view;
  const loaded = useLoaded(
    useCallback(
      () => client.api.get('/sessions/{session}/files/{file}', { session, file: id }),
      [client, session, id]
    )
  );
  const file = loaded.value;
  if (!file) {
    return <Pending of={loaded} />;
  }
  return (
    <section className="jp-Agents-artifact" aria-label={file.name}>
      <header>
        <p>
          <FileName file={file} />
        </p>
        <SaveButtons file={file} services={view} />
      </header>
      {file.caption && <p>{file.caption}</p>}
      {file.preview ? (
        <Preview file={file} services={view} whole />
      ) : (
        <p>
          {trans.__('There is no preview for this file. Download it, or save it to the project.')}
        </p>
      )}
    </section>
  );
}

function AllFiles({ session }: { session: string }) {
  const view = useView();
  const { client } = view;
  const loaded = useLoaded(
    useCallback(() => client.api.get('/sessions/{session}/files', { session }), [client, session]),
    useSession(client, session)?.updated
  );
  const groups = [
    {
      role: 'artifact',
      title: trans.__('Artifacts'),
      none: trans.__('Ask the agent for a chart, a table or a report, and it comes back here.')
    },
    {
      role: 'attachment',
      title: trans.__('Attachments'),
      none: trans.__('Drop or paste files on the chat to attach them to a prompt.')
    }
  ];
  return (
    <div className="jp-Agents-allFiles">
      <Pending of={loaded} />
      {loaded.value &&
        groups.map(({ role, title, none }) => {
          const files = loaded.value?.files.filter(file => file.role === role).reverse() ?? [];
          return (
            <section key={role} aria-label={title}>
              <h2>{title}</h2>
              {files.length === 0 && <p className="jp-Agents-muted">{none}</p>}
              <Artifacts files={files} services={view} />
            </section>
          );
        })}
    </div>
  );
}

/** The files and folders that were deleted, each one click from coming back. */
import { deleteIcon, fileIcon, folderIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useState } from 'react';

import { CommandIDs } from '../common/commands';
import { Button, Icon, IconButton } from '../common/controls';
import { filesLabel, whenLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded, useRevision } from '../views/loading';
import { PathName } from '../views/PathName';
import { purge, recover } from './actions';
import { authorLabel } from './words';

const AT_A_TIME = 200;
/** A search looks through this many deleted paths. */
const MOST = 20_000;

export function DeletedFiles() {
  const view = useView();
  const { client, commands } = view;
  const { run } = useActions();
  const [shown, setShown] = useState(AT_A_TIME);
  const [search, setSearch] = useState('');
  const limit = search ? MOST : shown + 1;
  const loaded = useLoaded(
    useCallback(() => client.api.get('/history/deleted', { limit }), [client, limit]),
    useRevision()
  );
  const all = loaded.value?.deleted;
  if (all?.length === 0) {
    return (
      <div className="jp-Agents-empty">
        <h3>{trans.__('Nothing is deleted')}</h3>
        <p>{trans.__('You can bring a deleted file back from here, whoever deleted it.')}</p>
      </div>
    );
  }
  const found = all?.filter(({ path }) => path.toLowerCase().includes(search.toLowerCase())) ?? [];
  return (
    <>
      <input
        type="search"
        className="jp-Agents-input"
        aria-label={trans.__('Filter by name')}
        placeholder={trans.__('Filter by name')}
        value={search}
        onChange={event => setSearch(event.target.value)}
      />
      <Pending of={loaded} />
      <ul>
        {found.slice(0, shown).map(({ path, type, time, author, files, version }) => {
          const folder = type === 'folder' || type === 'repository';
          const details = [
            type === 'folder' && filesLabel(files),
            whenLabel(time),
            authorLabel(author)
          ]
            .filter(Boolean)
            .join(' · ');
          return (
            <li key={path} className="jp-Agents-deleted" aria-label={path}>
              <button
                type="button"
                className="jp-Agents-choice"
                onClick={() => void commands.execute(CommandIDs.fileHistory, { path, version })}
              >
                <Icon icon={folder ? folderIcon : fileIcon} />
                <span className="jp-Agents-twoLines" title={details}>
                  <PathName path={path} />
                  <small className="jp-Agents-line">{details}</small>
                </span>
              </button>
              <IconButton
                needs="admin"
                icon={deleteIcon}
                label={trans.__('Erase from history…')}
                onClick={() => run(trans.__('Could not erase it'), () => purge(view, path, false))}
              />
              <Button
                needs="editor"
                onClick={() =>
                  run(trans.__('Could not restore %1', path), () =>
                    recover(view, { paths: [path] })
                  )
                }
              >
                {trans.__('Restore')}
              </Button>
            </li>
          );
        })}
      </ul>
      {found.length > shown && (
        <Button onClick={() => setShown(shown * 2)}>{trans.__('Load Older')}</Button>
      )}
    </>
  );
}

/** One folder through time: all that happened in it, and the way back to before any of that. */
import { deleteIcon, folderIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { Version } from '../client/types';
import { Button, Callout, Icon, IconButton, Spinner } from '../common/controls';
import { momentLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { useActions } from '../views/loading';
import { PathName } from '../views/PathName';
import { purge, restoreVersion } from './actions';
import { Timeline } from './Timeline';
import { authorLabel } from './words';

/** @param versions The versions of the folder itself, oldest first. */
export function FolderHistory({ path, versions }: { path: string; versions: Version[] }) {
  const view = useView();
  const { busy, run } = useActions();
  const newest = versions.at(-1);
  const last = versions.findLast(version => version.type === 'folder');
  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <Icon icon={folderIcon} />
          <h2 className="jp-Agents-fill">
            <PathName path={path} />
            {busy && <Spinner />}
          </h2>
          <IconButton
            needs="admin"
            icon={deleteIcon}
            label={trans.__('Erase this folder’s history…')}
            onClick={() =>
              run(trans.__('Could not erase it'), () => purge(view, path, !newest?.deleted))
            }
          />
        </div>
      </header>
      {newest?.deleted && last && (
        <Callout
          level="warning"
          text={trans.__(
            'This folder was deleted on %1 (%2).',
            momentLabel(newest.time),
            authorLabel(newest.author)
          )}
        >
          <Button
            needs="editor"
            primary
            onClick={() =>
              run(trans.__('Could not restore'), () => restoreVersion(view, last, path))
            }
          >
            {trans.__('Restore')}
          </Button>
        </Callout>
      )}
      <div className="jp-Agents-scroll jp-Agents-folderHistory">
        <Timeline folder={path} />
      </div>
    </>
  );
}

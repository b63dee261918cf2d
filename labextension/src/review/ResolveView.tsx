/** The conflicts that a redo, or the undoing of a restore, has met, one after the other. */
import { checkIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import { Button, Callout, Icon } from '../common/controls';
import { FilePane } from '../diff/layout';
import { trans } from '../translation';
import { Choice, Choices } from '../views/Choices';
import { useActions } from '../views/loading';
import { PathName } from '../views/PathName';
import type { TabProps } from '../views/tabs';
import { MergeEditor } from './MergeEditor';

/** `paths` are those still in conflict. `redo` says that the restore was an undo of turns. */
export type ResolveArgs = { restore: string; paths: string[]; redo?: boolean };

export function ResolveView({ args, go }: TabProps<ResolveArgs>) {
  const { restore, paths, redo } = args;
  const { run } = useActions();
  const [chosen, choose] = useState<string>();
  // Holds the `args` that were cancelled, so that new ones from a dialog open the editor again.
  const [cancelled, setCancelled] = useState<ResolveArgs>();
  const path = paths.find(each => each === chosen) ?? paths[0];
  if (path === undefined) {
    return (
      <div className="jp-Agents-empty">
        <Icon icon={checkIcon} />
        <h3>{trans.__('All conflicts are resolved')}</h3>
        <p>{trans.__('You can close this tab.')}</p>
      </div>
    );
  }
  const open = (next: string) => {
    choose(next);
    setCancelled(undefined);
  };
  return (
    <div className="jp-Agents-columns">
      {paths.length > 1 && (
        <nav>
          <Choices label={trans.__('Files in conflict')} selected={path}>
            {paths.map(each => (
              <Choice key={each} selected={each === path} onClick={() => open(each)}>
                <PathName path={each} />
              </Choice>
            ))}
          </Choices>
        </nav>
      )}
      <FilePane path={path}>
        {cancelled === args ? (
          <div className="jp-Agents-scroll">
            <Callout level="warning" text={trans.__('`%1` is still in conflict.', path)}>
              <Button needs="editor" primary onClick={() => open(path)}>
                {trans.__('Resolve…')}
              </Button>
            </Callout>
          </div>
        ) : (
          <MergeEditor
            key={path}
            {...{ path, redo, run }}
            subject={{ restore, turns: [], parts: [] }}
            onClose={settled =>
              settled
                ? go({ ...args, paths: paths.filter(each => each !== path) })
                : setCancelled(args)
            }
          />
        )}
      </FilePane>
    </div>
  );
}

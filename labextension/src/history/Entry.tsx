/** A row of the History sidebar, which opens to its details and actions. */
import { downloadIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useState } from 'react';

import { Button, Disclosure, IconButton, Spinner } from '../common/controls';
import { download } from '../common/download';
import { trans } from '../translation';
import { useView } from '../views/context';
import { useActions } from '../views/loading';
import { type Moment, restoreCheckpoint } from './actions';

export function Entry(props: {
  mark: ReactNode;
  title: string;
  details: (string | false | null | undefined)[];
  children: ReactNode;
}) {
  const { mark, title, children } = props;
  const [open, setOpen] = useState(false);
  const details = props.details.filter(Boolean).join(' · ');
  return (
    <li className="jp-Agents-entry">
      <Disclosure open={open} onToggle={setOpen}>
        {mark}
        <span className="jp-Agents-twoLines" title={`${title}\n${details}`}>
          <span className="jp-Agents-line">{title}</span>
          <small className="jp-Agents-line">{details}</small>
        </span>
      </Disclosure>
      {open && <div>{children}</div>}
    </li>
  );
}

/** Restore and download, for the project or a folder at one moment, after any other buttons. */
export function CheckpointActions(props: Moment & { label: string; children?: ReactNode }) {
  const { checkpoint, folder, only } = props;
  const view = useView();
  const { client } = view;
  const { busy, run } = useActions();
  return (
    <div className="jp-Agents-actions">
      {props.children}
      <Button
        needs="editor"
        onClick={() => run(trans.__('Could not restore'), () => restoreCheckpoint(view, props))}
      >
        {props.label}
      </Button>
      <IconButton
        icon={downloadIcon}
        label={
          only
            ? trans.__('Download the folder as it was then')
            : trans.__('Download the project as it was then')
        }
        onClick={() =>
          download(
            client.api.link('/history/checkpoints/{checkpoint}/zip', {
              checkpoint,
              folder: only ? folder : undefined
            })
          )
        }
      />
      {busy && <Spinner />}
    </div>
  );
}

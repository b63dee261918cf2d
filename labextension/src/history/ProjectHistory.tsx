/** The History sidebar: how recording is going, and the project's past in four lists. */
import { PathExt } from '@jupyterlab/coreutils';
import { addIcon, historyIcon } from '@jupyterlab/ui-components';
import React, { useCallback, useState } from 'react';

import type { Value } from '../client/value';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Icon, IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { momentLabel } from '../common/measures';
import { historyLabel } from '../common/words';
import { trans } from '../translation';
import { useView } from '../views/context';
import { useActions, useLoaded } from '../views/loading';
import { finishRestore, undoRestore } from './actions';
import { Checkpoints } from './Checkpoints';
import { DeletedFiles } from './DeletedFiles';
import { Storage } from './Storage';
import { Timeline } from './Timeline';

/** @param current The document that was last in front. */
export function ProjectHistory({ current }: { current: Value<string | undefined> }) {
  const { commands } = useView();
  const path = useValue(current);
  const [at, setAt] = useState(0);
  const sections = [
    { title: trans.__('Timeline'), Section: Timeline },
    { title: trans.__('Checkpoints'), Section: Checkpoints },
    { title: trans.__('Deleted'), Section: DeletedFiles },
    { title: trans.__('Disk'), Section: Storage }
  ];
  const { title, Section } = sections[at]!;
  return (
    <>
      <header>
        <h2>{trans.__('History')}</h2>
        <IconButton
          needs="editor"
          icon={addIcon}
          label={trans.__('New checkpoint')}
          onClick={() => void commands.execute(CommandIDs.checkpoint)}
        />
      </header>
      <Recording />
      <Unfinished />
      {path && (
        <button
          type="button"
          className="jp-Agents-choice"
          title={path}
          onClick={() => void commands.execute(CommandIDs.fileHistory, { path })}
        >
          <Icon icon={historyIcon} />
          <span className="jp-Agents-line">
            {trans.__('Versions of %1', PathExt.basename(path))}
          </span>
        </button>
      )}
      <div
        className="jp-Agents-tabs"
        role="tablist"
        onKeyDown={({ key, currentTarget }) => {
          const step = { ArrowRight: 1, ArrowLeft: sections.length - 1 }[key];
          const next = step && currentTarget.children[(at + step) % sections.length];
          if (next instanceof HTMLElement) {
            next.focus();
            next.click();
          }
        }}
      >
        {sections.map((section, index) => (
          <button
            key={section.title}
            type="button"
            role="tab"
            aria-selected={index === at}
            tabIndex={index === at ? 0 : -1}
            onClick={() => setAt(index)}
          >
            {section.title}
          </button>
        ))}
      </div>
      <div key={at} className="jp-Agents-sidebarBody" role="tabpanel" aria-label={title}>
        <Section />
      </div>
    </>
  );
}

function Recording() {
  const { client } = useView();
  const status = useValue(client.history);
  if (!status || status.state === 'ready') {
    return null;
  }
  if (status.state !== 'indexing') {
    const text = `${historyLabel(status)}. ${status.reason ?? ''}`;
    return <Callout level="warning" text={text} />;
  }
  const { done = 0, total = 0 } = status.progress ?? {};
  return (
    <label className="jp-Agents-gauge">
      {total > 0
        ? trans.__('Indexing: %1 of %2 files', done.toLocaleString(), total.toLocaleString())
        : trans.__('Counting the project’s files…')}
      <progress value={total > 0 ? done / total : undefined} />
    </label>
  );
}

function Unfinished() {
  const view = useView();
  const { client } = view;
  const { run } = useActions();
  const count = useValue(client.history)?.unfinished_restores;
  const { value } = useLoaded(
    useCallback(
      async () => (count ? client.api.get('/history/restores', { limit: count }) : null),
      [client, count]
    )
  );
  return value?.restores
    .filter(restore => !restore.finished)
    .map(restore => (
      <Callout
        key={restore.id}
        level="warning"
        text={trans.__(
          'A restore was cut short on %1: %2.',
          momentLabel(restore.time),
          restore.label
        )}
      >
        <Button
          needs="editor"
          primary
          onClick={() => run(trans.__('Could not finish it'), () => finishRestore(view, restore))}
        >
          {trans.__('Finish')}
        </Button>
        <Button
          needs="editor"
          onClick={() => run(trans.__('Could not undo'), () => undoRestore(view, restore.id))}
        >
          {trans.__('Undo')}
        </Button>
      </Callout>
    ));
}

/** The card of what a turn changed, with Undo and Redo. */
import type { TranslationBundle } from '@jupyterlab/translation';
import { redoIcon, undoIcon } from '@jupyterlab/ui-components';
import React, { useState } from 'react';

import type { Api } from '../client/api';
import type { RowOf } from '../client/rows';
import type { Turn } from '../client/types';
import { Button, Disclosure, Icon, Spinner } from '../common/controls';
import { warningIcon } from '../common/icons';
import { attempt } from '../common/report';
import type { ProjectFiles } from '../documents/files';
import { ChangedFile } from './ChangedFile';
import { previewAndApply } from './outcome';
import { PathList } from './PathList';

const AT_FIRST = 8;
const AT_A_TIME = 200;

interface Props {
  session: string;
  row: RowOf<'changes'>;
  api: Api;
  files: ProjectFiles;
  trans: TranslationBundle;
}

async function undoTurn({ session, api, trans }: Props, turn: string): Promise<void> {
  const { changes } = await api.turn(session, turn);
  const ambiguous = changes.filter(change => change.certainty === 'ambiguous').length;
  const paths = changes.map(change => change.path);
  const wider = {
    label: trans._n(
      'Include %1 ambiguous change, which may not be the agent’s',
      'Include %1 ambiguous changes, which may not be the agent’s',
      ambiguous
    ),
    operation: (preview: boolean) => api.undoTurn(session, turn, { preview, paths })
  };
  await previewAndApply(
    {
      title: trans.__('Undo this turn?'),
      accept: trans.__('Undo'),
      operation: preview => api.undoTurn(session, turn, { preview }),
      wider: ambiguous > 0 ? wider : undefined
    },
    trans
  );
}

function redoTurn({ api, trans }: Props, restore: string): Promise<unknown> {
  return previewAndApply(
    {
      title: trans.__('Redo this turn?'),
      accept: trans.__('Redo'),
      operation: preview => api.undoRestore(restore, preview)
    },
    trans
  );
}

export function ChangesCard(props: Props) {
  const { session, row, api, files, trans } = props;
  const turn = row.turn ?? '';
  const [whole, setWhole] = useState<Turn>();
  const [shown, setShown] = useState(AT_FIRST);
  const [busy, setBusy] = useState(false);
  const [unprotectedOpen, setUnprotectedOpen] = useState(false);

  const { total } = row.event;
  const { changes, unprotected } = whole ?? row.event;
  const undone = new Set(row.undos.flatMap(undo => undo.applied));
  const lastUndo = row.undos.at(-1);
  const allUndone = changes.every(change => undone.has(change.path)) && undone.size >= total;

  const run = (failure: string, action: () => Promise<unknown>) => {
    if (!busy) {
      setBusy(true);
      void attempt(failure, action()).then(() => setBusy(false));
    }
  };
  const showMore = async () => {
    if (changes.length < total) {
      setWhole(await api.turn(session, turn));
    }
    setShown(shown + AT_A_TIME);
  };

  return (
    <section className="jp-Agents-changes" aria-label={trans.__('Changed files')}>
      <header>
        <h3>{trans._n('%1 file changed', '%1 files changed', total)}</h3>
        <span className="jp-Agents-muted" role="status">
          {lastUndo &&
            (allUndone
              ? trans.__('Undone by %1', lastUndo.author.name)
              : trans.__('Partly undone by %1', lastUndo.author.name))}
        </span>
        {busy && <Spinner />}
        {lastUndo && (
          <Button
            onClick={() => run(trans.__('Could not redo'), () => redoTurn(props, lastUndo.restore))}
          >
            <Icon icon={redoIcon} />
            {trans.__('Redo')}
          </Button>
        )}
        {!allUndone && (
          <Button onClick={() => run(trans.__('Could not undo'), () => undoTurn(props, turn))}>
            <Icon icon={undoIcon} />
            {trans.__('Undo')}
          </Button>
        )}
      </header>
      <ul>
        {changes.slice(0, shown).map(change => (
          <ChangedFile
            key={change.path}
            change={change}
            undone={undone.has(change.path)}
            loadDiff={() => api.diff(session, turn, change.path)}
            onOpen={() =>
              void attempt(trans.__('Could not open %1', change.path), files.open(change.path))
            }
            trans={trans}
          />
        ))}
      </ul>
      {total > shown && (
        <footer>
          <Button onClick={() => run(trans.__('Could not list the changes'), showMore)}>
            {trans.__('%1 more…', total - shown)}
          </Button>
        </footer>
      )}
      {unprotected.length > 0 && (
        <footer>
          <Disclosure open={unprotectedOpen} onToggle={setUnprotectedOpen}>
            <Icon icon={warningIcon} />
            <span className="jp-Agents-line">
              {trans._n(
                '%1 path is not protected',
                '%1 paths are not protected',
                unprotected.length
              )}
            </span>
          </Disclosure>
          {unprotectedOpen && <PathList entries={unprotected} trans={trans} />}
        </footer>
      )}
    </section>
  );
}

/** What history takes on disk, what it does not cover, and whether its store is sound. */
import React, { useCallback, useState } from 'react';

import type { Integrity } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Button, Callout, Spinner } from '../common/controls';
import { filesLabel, sizeLabel, whenLabel } from '../common/measures';
import { PathList } from '../common/PathList';
import { trans } from '../translation';
import { useView } from '../views/context';
import { Pending, useActions, useLoaded, useRevision } from '../views/loading';
import { PathName } from '../views/PathName';
import { KeptFiles } from './KeptFiles';

const LARGEST = 8;

function never(): boolean {
  return false;
}

export function Storage() {
  const { client, commands } = useView();
  const { api } = client;
  const loaded = useLoaded(
    useCallback(
      () => Promise.all([api.get('/history/disk'), api.get('/history/unprotected')]),
      [api]
    ),
    useRevision(never) // Adding up the whole store is too much to do after every save.
  );
  if (!loaded.value) {
    return <Pending of={loaded} />;
  }
  const [use, { unprotected }] = loaded.value;
  const versions = (count: number) =>
    trans._n('%2 version', '%2 versions', count, count.toLocaleString());
  return (
    <>
      <label className="jp-Agents-gauge">
        {trans.__('%1 of %2 used', sizeLabel(use.bytes), sizeLabel(use.budget))}
        <progress value={use.bytes} max={use.budget} />
        <small>
          {trans.__('%1 of %2', versions(use.versions), filesLabel(use.files))}
          {use.oldest && `, ${trans.__('since %1', whenLabel(use.oldest))}`}.{' '}
          {trans.__('The disk has %1 free.', sizeLabel(use.free))}
        </small>
      </label>
      <KeptFiles kept={use.kept} reload={loaded.reload} />
      <section aria-label={trans.__('Not protected')}>
        <h3 className="jp-Agents-heading">{trans.__('Not protected')}</h3>
        <div className="jp-Agents-inset">
          <PathList entries={unprotected} />
          <small>
            {unprotected.length === 0
              ? trans.__(
                  'Only environments, caches and credential stores, which are never recorded.'
                )
              : trans.__(
                  'Environments, caches and credential stores are never recorded either.'
                )}{' '}
            {trans.__(
              'While the guard is on, an agent’s changes to large files and environments can be undone all the same.'
            )}
          </small>
        </div>
      </section>
      <section aria-label={trans.__('Largest histories')}>
        <h3 className="jp-Agents-heading">{trans.__('Largest histories')}</h3>
        {use.largest.slice(0, LARGEST).map(({ path, versions: count, size }) => (
          <button
            key={path}
            type="button"
            className="jp-Agents-choice"
            onClick={() => void commands.execute(CommandIDs.fileHistory, { path })}
          >
            <span className="jp-Agents-twoLines">
              <PathName path={path} />
              <small className="jp-Agents-line">
                {versions(count)} · {trans.__('%1 uncompressed', sizeLabel(size))}
              </small>
            </span>
          </button>
        ))}
      </section>
      <Check />
    </>
  );
}

function Check() {
  const { client } = useView();
  const { busy, run } = useActions();
  const [found, setFound] = useState<Integrity>();
  const check = async () => {
    setFound(undefined);
    setFound(await client.api.post('/history/check'));
  };
  return (
    <section aria-label={trans.__('Integrity')}>
      <h3 className="jp-Agents-heading">{trans.__('Integrity')}</h3>
      <div className="jp-Agents-inset">
        <div className="jp-Agents-actions">
          <Button needs="editor" onClick={() => run(trans.__('Could not check the store'), check)}>
            {trans.__('Check the Store')}
          </Button>
          {busy && <Spinner />}
        </div>
        <div role="status">
          {found?.ok &&
            trans.__('All %1 versions read back whole.', found.versions.toLocaleString())}{' '}
          {!!found?.repaired && trans.__('%1 were repaired from the project.', found.repaired)}
          {found?.problems.map(text => (
            <Callout key={text} level="error" text={text} />
          ))}
          {!!found?.damaged.length && (
            <>
              <Callout level="error" text={trans.__('These versions can never be restored:')} />
              <PathList entries={found.damaged} />
            </>
          )}
        </div>
      </div>
    </section>
  );
}

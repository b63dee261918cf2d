/** The large files that agents destroyed and the guard has kept, each one click from being let go. */
import React from 'react';

import type { Kept } from '../client/types';
import { Button, Spinner } from '../common/controls';
import { filesLabel, sizeLabel, whenLabel } from '../common/measures';
import { trans } from '../translation';
import { useView } from '../views/context';
import { useActions } from '../views/loading';
import { PathName } from '../views/PathName';

export function KeptFiles({ kept, reload }: { kept: Kept; reload: () => Promise<void> }) {
  const { client } = useView();
  const { busy, run } = useActions();
  const letGo = (failure: string, paths?: string[]) =>
    run(failure, () =>
      client.api.post('/history/kept/release', { body: { paths } }).finally(reload)
    );
  const heading = trans.__('Kept for undo');
  const days = trans._n('%2 day', '%2 days', Math.ceil(kept.days), kept.days.toLocaleString());
  return (
    <section aria-label={heading}>
      <h3 className="jp-Agents-heading">{heading}</h3>
      {kept.files === 0 ? (
        <div className="jp-Agents-inset">
          <small>
            {trans.__(
              'Nothing. Large files that an agent deletes or overwrites are kept here for %1, up to %2.',
              days,
              sizeLabel(kept.allowance)
            )}
          </small>
        </div>
      ) : (
        <>
          <label className="jp-Agents-gauge">
            {trans.__('%1 of %2 kept', sizeLabel(kept.bytes), sizeLabel(kept.allowance))}
            <progress value={kept.bytes} max={kept.allowance} />
            <small>
              {trans.__(
                '%1 that agents, or undos, deleted or overwrote. Each is kept for %2. Letting one go frees its space, and no undo can then bring it back.',
                filesLabel(kept.files),
                days
              )}
            </small>
          </label>
          <ul>
            {kept.largest.map(({ path, size, time }) => (
              <li key={`${time} ${path}`} className="jp-Agents-kept" aria-label={path}>
                <span className="jp-Agents-twoLines">
                  <PathName path={path} />
                  <small className="jp-Agents-line">
                    {sizeLabel(size)} · {whenLabel(time)}
                  </small>
                </span>
                <Button
                  needs="editor"
                  title={trans.__('No undo can then bring back %1', path)}
                  onClick={() => letGo(trans.__('Could not let %1 go', path), [path])}
                >
                  {trans.__('Let Go')}
                </Button>
              </li>
            ))}
          </ul>
          <div className="jp-Agents-inset">
            <div className="jp-Agents-actions">
              <Button
                needs="editor"
                title={trans.__('No undo can then bring back any of them')}
                onClick={() => letGo(trans.__('Could not let the files go'))}
              >
                {trans.__('Let All Go')}
              </Button>
              {busy && <Spinner />}
            </div>
          </div>
        </>
      )}
    </section>
  );
}

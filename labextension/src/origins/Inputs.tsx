/** The files that something was made from, each in the version that was read. */
import { historyIcon } from '@jupyterlab/ui-components';
import React from 'react';

import type { Origin } from '../client/types';
import { CommandIDs } from '../common/commands';
import { IconButton } from '../common/controls';
import { infoIcon } from '../common/icons';
import { Paged } from '../common/PathList';
import { trans } from '../translation';
import { useView } from '../views/context';
import { PathName } from '../views/PathName';

type Input = Origin['inputs'][number];

export function Inputs({ inputs }: { inputs: Input[] }) {
  const changedFirst = inputs.toSorted((a, b) => Number(b.changed) - Number(a.changed));
  return (
    <section>
      <h3>{trans.__('Inputs')}</h3>
      <Paged entries={changedFirst} className="jp-Agents-inputs">
        {input => <Row key={`${input.path} ${input.version}`} input={input} />}
      </Paged>
    </section>
  );
}

function Row({ input }: { input: Input }) {
  const { commands } = useView();
  const { version, known, changed, deleted } = input;
  const path = input.moved_to ?? input.path;
  const details = [
    version ? trans.__('version %1', version) : trans.__('not in history'),
    known ? trans.__('seen being read') : trans.__('inferred from the code'),
    input.moved_to && trans.__('now %1', input.moved_to)
  ];
  const shown = changed && !deleted ? { compare: version } : { version };
  return (
    <li>
      <span className="jp-Agents-twoLines">
        <PathName path={input.path} />
        <small>{details.filter(Boolean).join(' · ')}</small>
      </span>
      {changed && (
        <span className="jp-Agents-badge">
          {deleted ? trans.__('deleted since') : trans.__('changed since')}
        </span>
      )}
      {version && (
        <>
          <IconButton
            icon={historyIcon}
            label={
              'compare' in shown
                ? trans.__('Show what has changed in %1', path)
                : trans.__('Show this version of %1', path)
            }
            onClick={() => void commands.execute(CommandIDs.fileHistory, { path, ...shown })}
          />
          <IconButton
            icon={infoIcon}
            label={trans.__('How was %1 made?', path)}
            onClick={() => void commands.execute(CommandIDs.origin, { path, version })}
          />
        </>
      )}
    </li>
  );
}

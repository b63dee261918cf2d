/** A slider over a file's versions, with a tick for each in the colour of its kind of author. */
import { caretLeftIcon, caretRightIcon } from '@jupyterlab/ui-components';
import React, { memo } from 'react';

import type { Version } from '../client/types';
import { IconButton } from '../common/controls';
import { momentLabel } from '../common/measures';
import { trans } from '../translation';
import { authorLabel } from './words';

const Ticks = memo(function Ticks({ versions }: { versions: readonly Version[] }) {
  return (
    <div className="jp-Agents-ticks" aria-hidden>
      {versions.map(({ id, author, deleted }) => (
        <i key={id} data-author={deleted ? 'deleted' : author.kind} />
      ))}
    </div>
  );
});

/** @param versions Oldest first. */
export function Slider(props: {
  label: string;
  versions: readonly Version[];
  at: number;
  onChange: (version: Version) => void;
}) {
  const { label, versions, at, onChange } = props;
  const move = (to: number) => versions[to] && onChange(versions[to]);
  const { author, time } = versions[at]!;
  return (
    <div className="jp-Agents-slider" role="group" aria-label={label}>
      <small aria-hidden>{label}</small>
      <IconButton
        icon={caretLeftIcon}
        label={trans.__('Older version')}
        aria-disabled={at === 0}
        data-repeats
        onClick={() => move(at - 1)}
      />
      <div>
        <Ticks versions={versions} />
        <input
          type="range"
          aria-label={label}
          aria-valuetext={`${at + 1}, ${authorLabel(author)}, ${momentLabel(time)}`}
          max={versions.length - 1}
          value={at}
          onChange={event => move(event.target.valueAsNumber)}
        />
      </div>
      <IconButton
        icon={caretRightIcon}
        label={trans.__('Newer version')}
        aria-disabled={at === versions.length - 1}
        data-repeats
        onClick={() => move(at + 1)}
      />
      <small aria-hidden style={{ minWidth: `${String(versions.length).length * 2 + 2}ch` }}>
        {at + 1} / {versions.length}
      </small>
    </div>
  );
}

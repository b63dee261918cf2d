/** One file's changes as an inline diff. */
import React, { useMemo, useState } from 'react';

import type { Patch } from '../client/types';
import { Button } from '../common/controls';
import { trans } from '../translation';
import { type DiffLine, readDiff } from './hunks';

const LINES_AT_A_TIME = 500;

/** @param named Whether to show the path above the lines. */
export function PatchView({ patch, named }: { patch: Patch; named?: boolean }) {
  const lines = useMemo(() => readDiff(patch.diff), [patch.diff]);
  const [shown, setShown] = useState(LINES_AT_A_TIME);
  const note = patch.note ?? (lines.length === 0 && trans.__('No lines changed.'));
  return (
    <div className="jp-Agents-diff" role="group" aria-label={trans.__('Changes to %1', patch.path)}>
      {named && <header>{patch.path}</header>}
      {note && <p>{note}</p>}
      <div className="jp-Agents-diffLines" tabIndex={0}>
        {lines.slice(0, shown).map((line, at) => {
          const saysNothing = at === 0 && line.kind === 'hunk' && !line.text;
          return !saysNothing && <Line key={at} line={line} />;
        })}
        {lines.length > shown && (
          <Button onClick={() => setShown(shown + LINES_AT_A_TIME)}>
            {trans._n('Show %1 more line', 'Show more (%1 lines left)', lines.length - shown)}
          </Button>
        )}
      </div>
    </div>
  );
}

function Line({ line: { kind, text, number } }: { line: DiffLine }) {
  const Text = kind === 'added' ? 'ins' : kind === 'removed' ? 'del' : 'span';
  return (
    <div data-kind={kind} data-number={number}>
      <Text>{kind === 'hunk' ? `⋯ ${text}` : text}</Text>
    </div>
  );
}

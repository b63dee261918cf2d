/** A list of paths, each with its reason if it has one, that stays short until asked for more. */
import type { TranslationBundle } from '@jupyterlab/translation';
import React, { useState } from 'react';

import type { PathReason } from '../client/types';
import { Button, Disclosure, Icon, Sentence } from '../common/controls';
import { warningIcon } from '../common/icons';

const AT_FIRST = 12;
const AT_A_TIME = 500;

export function PathList(props: {
  entries: readonly (string | PathReason)[];
  trans: TranslationBundle;
}) {
  const { entries, trans } = props;
  const [shown, setShown] = useState(AT_FIRST);
  return (
    <ul className="jp-Agents-paths">
      {entries.slice(0, shown).map((entry, at) => (
        <li key={at}>
          <code>{typeof entry === 'string' ? entry : entry.path}</code>{' '}
          {typeof entry !== 'string' && <Sentence text={entry.reason} />}
        </li>
      ))}
      {entries.length > shown && (
        <li>
          <Button onClick={() => setShown(shown + AT_A_TIME)}>
            {trans.__('%1 more…', entries.length - shown)}
          </Button>
        </li>
      )}
    </ul>
  );
}

export function Unprotected(props: { entries: readonly PathReason[]; trans: TranslationBundle }) {
  const { entries, trans } = props;
  const [open, setOpen] = useState(false);
  return (
    entries.length > 0 && (
      <>
        <Disclosure open={open} onToggle={setOpen}>
          <Icon icon={warningIcon} />
          <span className="jp-Agents-line">
            {trans._n('%1 path is not protected', '%1 paths are not protected', entries.length)}
          </span>
        </Disclosure>
        {open && <PathList entries={entries} trans={trans} />}
      </>
    )
  );
}

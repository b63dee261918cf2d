/** Lists that stay short until asked for more, and one of paths, each with any reason. */
import React, { type ReactNode, useState } from 'react';

import type { PathReason } from '../client/types';
import { trans } from '../translation';
import { Button, Disclosure, Icon, Sentence } from './controls';
import { warningIcon } from './icons';

const AT_FIRST = 12;
const AT_A_TIME = 500;

/** @param plain Whether the entries are blocks of their own, instead of the items of a list. */
export function Paged<T>(props: {
  entries: readonly T[];
  className: string;
  plain?: boolean;
  children: (entry: T, at: number) => ReactNode;
}) {
  const { entries, className, plain, children } = props;
  const [shown, setShown] = useState(AT_FIRST);
  const [List, Entry] = plain ? (['div', 'div'] as const) : (['ul', 'li'] as const);
  return (
    <List className={className}>
      {entries.slice(0, shown).map(children)}
      {entries.length > shown && (
        <Entry>
          <Button onClick={() => setShown(shown + AT_A_TIME)}>
            {trans.__('%1 more…', (entries.length - shown).toLocaleString())}
          </Button>
        </Entry>
      )}
    </List>
  );
}

export function PathList(props: { entries: readonly (string | PathReason)[] }) {
  return (
    <Paged className="jp-Agents-paths" {...props}>
      {(entry, at) => (
        <li key={at}>
          <code>{typeof entry === 'string' ? entry : entry.path}</code>{' '}
          {typeof entry !== 'string' && <Sentence text={entry.reason} />}
        </li>
      )}
    </Paged>
  );
}

export function Unprotected({ entries }: { entries: readonly PathReason[] }) {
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
        {open && <PathList entries={entries} />}
      </>
    )
  );
}

/** References as chips: on a prompt that was sent, and on the one that is being typed. */
import { closeIcon, fileIcon, folderIcon, notebookIcon } from '@jupyterlab/ui-components';
import React, { useEffect, useState } from 'react';

import type { Reference } from '../client/types';
import { CommandIDs } from '../common/commands';
import { Icon, IconButton } from '../common/controls';
import { useValue } from '../common/hooks';
import { attempt } from '../common/report';
import { labelOf, placeOf } from '../documents/references';
import { useCellName } from '../markdown/CellLink';
import { useSurroundings } from '../markdown/context';
import { useChat } from '../panels/context';
import { trans } from '../translation';

/** A cursor that moves through cells or lines is followed this often. */
const FOLLOW_MS = 120;
const MOVES = ['selectionchange', 'focusin', 'keyup', 'pointerup'];
const TOOLTIP = 400;

export function iconOf({ kind, path }: Reference) {
  return kind === 'folder' ? folderIcon : path.endsWith('.ipynb') ? notebookIcon : fileIcon;
}

export function Chips(props: { references: Reference[]; onRemove?: (gone: Reference) => void }) {
  const { references, onRemove } = props;
  if (references.length === 0) {
    return null;
  }
  return (
    <ul className="jp-Agents-chips" aria-label={trans.__('Context')}>
      {references.map((reference, at) => (
        <Chip key={at} reference={reference} onRemove={onRemove} />
      ))}
    </ul>
  );
}

function Chip(props: { reference: Reference; onRemove?: (gone: Reference) => void }) {
  const { reference, onRemove } = props;
  const { files } = useSurroundings();
  const { id, commands } = useChat();
  const { path, text = '', first_line, cell, cell_id, file, session = id } = reference;
  const place = { id: cell_id, number: cell };
  const [name, part] = labelOf(reference, useCellName(path, place));
  const open = (): Promise<unknown> =>
    file
      ? commands.execute(CommandIDs.openFiles, { session, file, name: path })
      : files.at().open(path, first_line, cell ? place : undefined);
  return (
    <li title={`${path}\n\n${text.slice(0, TOOLTIP)}`.trim()}>
      <button
        type="button"
        onClick={() => void attempt(trans.__('Could not open %1', name), open())}
      >
        <Icon icon={iconOf(reference)} />
        <span className="jp-Agents-line">{name}</span>{' '}
        {part && <small className="jp-Agents-line">{part}</small>}
      </button>
      {onRemove && (
        <IconButton
          icon={closeIcon}
          label={trans.__('Remove %1', `${name} ${part}`.trim())}
          onClick={() => onRemove(reference)}
        />
      )}
    </li>
  );
}

/** The next prompt's references. They include the current cell, selection or file, until removed. */
export function useReferences() {
  const { id, pointers, focusPrompt } = useChat();
  const added = useValue(pointers.added(id));
  const document = useValue(pointers.document);
  const [current, setCurrent] = useState<Reference | null>(null);
  const [removed, setRemoved] = useState<string>();

  useEffect(() => {
    let timer = 0;
    const look = () => {
      timer = 0;
      const now = pointers.current();
      setCurrent(old => (JSON.stringify(old) === JSON.stringify(now) ? old : now));
    };
    const soon = () => {
      timer ||= window.setTimeout(look, FOLLOW_MS);
    };
    pointers.fallBack();
    look();
    void document?.context.ready.then(soon);
    const changed = document?.context.model.contentChanged;
    changed?.connect(soon); // An agent may have mended the cell.
    MOVES.forEach(type => window.document.addEventListener(type, soon, true));
    return () => {
      window.clearTimeout(timer);
      changed?.disconnect(soon);
      MOVES.forEach(type => window.document.removeEventListener(type, soon, true));
    };
  }, [pointers, document]);

  const including = (place: Reference | null): Reference[] => {
    const taken = [removed, ...added.map(placeOf)];
    return place && !taken.includes(placeOf(place)) ? [place, ...added] : added;
  };
  const remove = (gone: Reference) => {
    pointers.added(id).set(added.filter(other => other !== gone));
    if (current && placeOf(current) === placeOf(gone)) {
      setRemoved(placeOf(gone));
    }
    focusPrompt();
  };
  return {
    chips: <Chips references={including(current)} onRemove={remove} />,
    /** Hand the references to `send`. They come back if the prompt could not be stored. */
    sendWith: async (send: (references: Reference[]) => Promise<boolean>): Promise<boolean> => {
      pointers.added(id).set([]);
      const sent = await send(including(pointers.current()));
      if (!sent) {
        pointers.add(id, added);
      }
      return sent;
    }
  };
}

/** Settles a conflict: what the undo would write, beside a result that the person edits. */
import { history, historyKeymap, standardKeymap } from '@codemirror/commands';
import { MergeView } from '@codemirror/merge';
import { EditorView, keymap } from '@codemirror/view';
import React, { useCallback, useRef, useState } from 'react';

import type { Conflict, Resolution } from '../client/history';
import { Button, Callout } from '../common/controls';
import {
  BOUNDED,
  type Build,
  documentOf,
  labelled,
  READ_ONLY,
  useEditor,
  useLook
} from '../diff/editor';
import { useView } from '../views/context';
import { Pending, type Run, useLoaded } from '../views/loading';
import { PathName } from '../views/PathName';
import { reportTroubles } from './outcome';

type Answer = Pick<Resolution, 'text' | 'cells' | 'take'>;

export function MergeEditor(props: {
  session: string;
  turns: string[];
  path: string;
  /** The hunks or cells that were to be undone; none for the whole file. */
  parts: string[];
  run: Run;
  onClose: () => void;
}) {
  const { session, turns, path, parts, run, onClose } = props;
  const { client, trans } = useView();
  const api = client.historyApi;
  const [ids, only] = [turns.join(), parts.join()];
  const loaded = useLoaded(
    useCallback(() => api.conflict(session, ids, path, only), [api, session, ids, path, only])
  );
  const conflict = loaded.value;
  const edits = useRef(new Map<string, string | null>());
  const text = conflict?.merged ?? conflict?.current ?? null;
  const editable = conflict && (conflict.cells.length > 0 || text !== null);

  const settle = (answer: Answer) =>
    run(trans.__('Could not resolve the conflict'), async () => {
      const version = conflict?.version ?? '';
      reportTroubles(await api.resolve(session, { turns, path, parts, version, ...answer }), trans);
      onClose();
    });
  const result = ({ cells }: Conflict): Answer => {
    const edited = (id: string, otherwise: string | null) =>
      edits.current.has(id) ? (edits.current.get(id) ?? null) : otherwise;
    return cells.length > 0
      ? { cells: Object.fromEntries(cells.map(({ id, current }) => [id, edited(id, current)])) }
      : { text: edited('', text) };
  };
  const onEdit = useCallback((id: string, value: string | null) => {
    edits.current.set(id, value);
  }, []);

  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            <PathName path={path} />
          </h2>
          <Button onClick={onClose}>{trans.__('Cancel')}</Button>
          <Button disabled={!conflict} onClick={() => settle({ take: 'current' })}>
            {trans.__('Leave As It Is')}
          </Button>
          {editable ? (
            <Button primary onClick={() => settle(result(conflict))}>
              {trans.__('Save Result')}
            </Button>
          ) : (
            <Button primary disabled={!conflict} onClick={() => settle({ take: 'undone' })}>
              {trans.__('Undo Anyway')}
            </Button>
          )}
        </div>
      </header>
      <div className="jp-Agents-scroll">
        <Pending of={loaded} />
        {conflict && (
          <Callout
            level="info"
            text={`${conflict.reason} ${
              editable
                ? trans.__('Edit the result, or take lines from the left with the arrows.')
                : trans.__('Undoing it anyway replaces the later change, which stays in history.')
            }`}
          >
            {conflict.cells.length === 0 && text !== null && conflict.undone === null && (
              <Button onClick={() => settle({ take: 'undone' })}>
                {trans.__('Delete the File')}
              </Button>
            )}
          </Callout>
        )}
        {conflict?.cells.map(cell => (
          <CellMerge key={cell.id} cell={cell} onEdit={onEdit} />
        ))}
        {conflict?.cells.length === 0 && text !== null && (
          <Merge
            id=""
            undone={conflict.forced ?? conflict.undone ?? ''}
            start={text}
            language={path}
            onEdit={onEdit}
          />
        )}
      </div>
    </>
  );
}

type OnEdit = (id: string, value: string | null) => void;

function CellMerge({ cell, onEdit }: { cell: Conflict['cells'][number]; onEdit: OnEdit }) {
  const { trans } = useView();
  const [deleted, setDeleted] = useState(cell.current === null);
  const start = cell.current ?? cell.undone ?? '';
  return (
    <section className="jp-Agents-cell" aria-label={trans.__('A cell in conflict')}>
      <label className="jp-Agents-hunk">
        <input
          type="checkbox"
          checked={deleted}
          onChange={({ target: { checked } }) => {
            setDeleted(checked);
            onEdit(cell.id, checked ? null : start);
          }}
        />
        <span className="jp-Agents-line">{trans.__('Leave this cell out')}</span>
      </label>
      {deleted ? (
        <pre className="jp-Agents-muted">{start}</pre>
      ) : (
        <Merge
          id={cell.id}
          undone={cell.undone ?? ''}
          start={start}
          language="python"
          onEdit={onEdit}
        />
      )}
    </section>
  );
}

function Merge(props: {
  id: string;
  undone: string;
  start: string;
  language: string;
  onEdit: OnEdit;
}) {
  const { id, undone, start, language, onEdit } = props;
  const { trans } = useView();
  const look = useLook(language);
  const [left, right] = [trans.__('Without the agent’s change'), trans.__('Result')];
  const build: Build = useCallback(
    parent => {
      if (!look) {
        return null;
      }
      const editing = [
        history(),
        keymap.of([...standardKeymap, ...historyKeymap]),
        EditorView.updateListener.of(update => {
          if (update.docChanged) {
            onEdit(id, update.state.doc.toString());
          }
        })
      ];
      return new MergeView({
        parent,
        a: { doc: documentOf(undone), extensions: [look, READ_ONLY, labelled(left)] },
        b: { doc: documentOf(start), extensions: [look, editing, labelled(right)] },
        diffConfig: BOUNDED,
        collapseUnchanged: { margin: 5, minSize: 8 },
        revertControls: 'a-to-b',
        renderRevertControl: () => arrow(trans.__('Take these lines'))
      });
    },
    [id, undone, start, look, left, right, onEdit, trans]
  );
  return (
    <div className="jp-Agents-text">
      <div className="jp-Agents-sides" aria-hidden>
        <span>{left}</span>
        <span>{right}</span>
      </div>
      <div ref={useEditor(build)} />
    </div>
  );
}

function arrow(label: string): HTMLElement {
  const button = document.createElement('button');
  button.textContent = '→';
  button.title = button.ariaLabel = label;
  // The merge view listens for the mouse alone. A click without a count came from the keyboard.
  button.onclick = ({ detail }) =>
    detail === 0 && button.dispatchEvent(new MouseEvent('mousedown', { bubbles: true }));
  return button;
}

/** Settles a conflict: what the undo or redo would write, beside a result that the person edits. */
import { history, historyKeymap, standardKeymap } from '@codemirror/commands';
import { MergeView } from '@codemirror/merge';
import { EditorView, keymap } from '@codemirror/view';
import React, { useCallback, useMemo, useState } from 'react';

import { refusedWith } from '../client/errors';
import type { Body } from '../client/routes';
import type { Conflict } from '../client/types';
import { Button, Callout } from '../common/controls';
import { useValue } from '../common/hooks';
import {
  BOUNDED_DIFF,
  type Build,
  documentOf,
  labelled,
  READ_ONLY,
  useEditor,
  useEditorStyle
} from '../diff/editor';
import { CodeBlock } from '../markdown/CodeBlock';
import { trans } from '../translation';
import { reportTroubles } from '../undo/dialogs';
import { useView } from '../views/context';
import { Pending, type Run, useLoaded } from '../views/loading';
import { PathName } from '../views/PathName';
import { mergeDraft, type Piece, pieceOf, type Subject } from './mergeDraft';

type Answer = Pick<Body<'/sessions/{session}/review/conflict'>, 'text' | 'cells' | 'take'>;

export function MergeEditor(props: {
  /** Missing when the editor is opened outside a review, for a restore. */
  session?: string;
  subject: Subject;
  path: string;
  /** Whether the subject is an undo of turns, so that taking it back is a redo. */
  redo?: boolean;
  run: Run;
  onClose: (settled: boolean) => void;
}) {
  const { session = '', path, redo, run, onClose } = props;
  const { client } = useView();
  const { api } = client;
  // Each loading of the review gives an equal subject, which must not start the editor afresh.
  const [subject] = useState(props.subject);
  const { turns = [], parts, restore } = subject;
  const [ids, only] = [turns.join() || undefined, parts.join() || undefined];
  const load = useCallback(
    () =>
      restore
        ? api.get('/history/restores/{restore}/conflict', { restore, path })
        : api.get('/sessions/{session}/review/conflict', {
            session,
            turns: ids,
            path,
            parts: only
          }),
    [api, session, restore, ids, path, only]
  );
  const loaded = useLoaded(load);
  const conflict = loaded.value;
  const draft = mergeDraft(session || `restore-${restore}`, path);
  const left = redo
    ? trans.__('With the agent’s change')
    : restore
      ? trans.__('Without the restore')
      : trans.__('Without the agent’s change');
  const typed = useValue(draft);
  const starts = useMemo(() => startsOf(conflict), [conflict]);
  const text = starts.get('');
  const editable = conflict && starts.size > 0;
  const [refused, setRefused] = useState(false);
  const rebased = useMemo(
    () => draft.get()?.pieces.some(({ id, start }) => start !== (starts.get(id) ?? start)),
    [draft, starts]
  );
  const answered = conflict !== undefined || loaded.error !== undefined;
  const orphaned = typed?.pieces.filter(
    piece => answered && !starts.has(piece.id) && piece.text !== piece.start
  );

  const results: Results = useMemo(() => {
    const get = (id: string) => pieceOf(draft.get(), id, starts.get(id) ?? '');
    const edit = (id: string, change: Partial<Piece>) => {
      const pieces = draft.get()?.pieces ?? [];
      const others = pieces.filter(piece => piece.id !== id);
      const piece = { ...get(id), ...change };
      const { turns, parts, restore } = subject;
      draft.set({ turns, parts, restore, pieces: [...others, piece] });
    };
    return { get, edit };
  }, [draft, starts, subject]);
  const result = ({ cells }: Conflict): Answer => {
    const sources = cells.map(({ id, current }) => {
      const { text, out = current === null } = results.get(id);
      return [id, out ? null : text] as const;
    });
    return cells.length > 0
      ? { cells: Object.fromEntries(sources) }
      : { text: results.get('').text };
  };
  const close = (settled: boolean) => {
    draft.set(null);
    onClose(settled);
  };

  const settle = (answer: Answer) => {
    const [sent, version] = [draft.get(), conflict?.version ?? ''];
    run(trans.__('Could not resolve the conflict'), async () => {
      try {
        const body = { path, version, ...answer };
        const outcome = await (restore
          ? api.post('/history/restores/{restore}/conflict', { restore, body })
          : api.post('/sessions/{session}/review/conflict', {
              session,
              body: { turns, parts, ...body }
            }));
        reportTroubles(outcome);
        if (outcome.failed.length + outcome.conflicts.length === 0 && draft.get() === sent) {
          return close(true);
        }
      } catch (error) {
        const now = refusedWith(error, 409) && (await load());
        if (!now || now.version === version) {
          throw error;
        }
        setRefused(true);
      }
      await loaded.reload();
    });
  };

  return (
    <>
      <header className="jp-Agents-bar">
        <div>
          <h2 className="jp-Agents-fill">
            <PathName path={path} />
          </h2>
          <Button onClick={() => close(false)}>
            {typed ? trans.__('Discard Edits') : trans.__('Cancel')}
          </Button>
          <Button disabled={!conflict} onClick={() => settle({ take: 'current' })}>
            {trans.__('Leave As It Is')}
          </Button>
          {editable ? (
            <Button primary onClick={() => settle(result(conflict))}>
              {trans.__('Save Result')}
            </Button>
          ) : (
            <Button primary disabled={!conflict} onClick={() => settle({ take: 'undone' })}>
              {redo ? trans.__('Redo Anyway') : trans.__('Undo Anyway')}
            </Button>
          )}
        </div>
      </header>
      <div className="jp-Agents-scroll">
        <Pending of={loaded} />
        {(refused || rebased) && (
          <Callout
            level="warning"
            text={
              editable
                ? trans.__(
                    'The file was saved meanwhile. The result now has those changes as well as yours: check it, then save it.'
                  )
                : trans.__('The file has changed meanwhile, so nothing was written.')
            }
          />
        )}
        {orphaned?.map(piece => (
          <section
            key={piece.id}
            className="jp-Agents-cell"
            aria-label={trans.__('What you typed')}
          >
            <Callout
              level="warning"
              text={trans.__(
                'What you typed here is no longer part of the conflict. Copy what you need.'
              )}
            />
            <CodeBlock code={piece.text} language="" />
          </section>
        ))}
        {conflict && (
          <Callout
            level="info"
            text={`${conflict.reason} ${
              editable
                ? trans.__('Edit the result, or take lines from the left with the arrows.')
                : trans.__('Going ahead anyway replaces the later change, which stays in history.')
            }`}
          >
            {text !== undefined && conflict.undone === null && (
              <Button onClick={() => settle({ take: 'undone' })}>
                {trans.__('Delete the File')}
              </Button>
            )}
          </Callout>
        )}
        {conflict?.cells.map(cell => (
          <CellMerge key={cell.id} {...{ cell, left, results }} />
        ))}
        {conflict && text !== undefined && (
          <Merge
            id=""
            undone={conflict.forced ?? conflict.undone ?? ''}
            left={left}
            language={path}
            results={results}
          />
        )}
      </div>
    </>
  );
}

/** What each result is before any edit: by cell, or under the empty id for a text. */
function startsOf(conflict?: Conflict): Map<string, string> {
  const text = conflict?.merged ?? conflict?.current ?? null;
  return conflict?.cells.length
    ? new Map(
        conflict.cells.map(cell => [cell.id, cell.merged ?? cell.current ?? cell.undone ?? ''])
      )
    : new Map(text === null ? [] : [['', text]]);
}

interface Results {
  get: (id: string) => Piece;
  edit: (id: string, change: Partial<Piece>) => void;
}

function CellMerge(props: { cell: Conflict['cells'][number]; left: string; results: Results }) {
  const { cell, left, results } = props;
  const { text, out = cell.current === null } = results.get(cell.id);
  return (
    <section className="jp-Agents-cell" aria-label={trans.__('A cell in conflict')}>
      <label className="jp-Agents-hunk">
        <input
          type="checkbox"
          checked={out}
          onChange={event => results.edit(cell.id, { out: event.target.checked })}
        />
        <span className="jp-Agents-line">{trans.__('Leave this cell out')}</span>
      </label>
      {out ? (
        <pre className="jp-Agents-muted">{text}</pre>
      ) : (
        <Merge
          id={cell.id}
          undone={cell.forced ?? cell.undone ?? ''}
          left={left}
          language="python"
          results={results}
        />
      )}
    </section>
  );
}

/** @param left The heading over `undone`. */
function Merge(props: {
  id: string;
  undone: string;
  left: string;
  language: string;
  results: Results;
}) {
  const { id, undone, left, language, results } = props;
  const style = useEditorStyle(language);
  const right = trans.__('Result');
  const build: Build = useCallback(
    parent => {
      if (!style) {
        return null;
      }
      const editing = [
        history(),
        keymap.of([...standardKeymap, ...historyKeymap]),
        EditorView.updateListener.of(update => {
          if (update.docChanged) {
            results.edit(id, { text: update.state.doc.toString() });
          }
        })
      ];
      return new MergeView({
        parent,
        a: { doc: documentOf(undone), extensions: [style, READ_ONLY, labelled(left)] },
        b: { doc: documentOf(results.get(id).text), extensions: [style, editing, labelled(right)] },
        diffConfig: BOUNDED_DIFF,
        collapseUnchanged: { margin: 5, minSize: 8 },
        revertControls: 'a-to-b',
        renderRevertControl: () => arrow(trans.__('Take these lines'))
      });
    },
    [id, undone, style, left, right, results]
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

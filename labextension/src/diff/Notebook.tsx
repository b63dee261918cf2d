/** A notebook on its own, and two compared cell by cell. Cells are drawn as they come into view. */
import React, { type ReactNode, useContext, useRef, useState } from 'react';

import type { CellDiff, DiffOf } from '../client/types';
import { Callout } from '../common/controls';
import { useSeen } from '../common/hooks';
import { Markdown } from '../markdown/Markdown';
import { trans } from '../translation';
import { cellName } from './cellNames';
import { useLayout } from './layout';
import { type Margin, MarginsContext } from './margin';
import { Outputs } from './Outputs';
import { Pair } from './Pair';
import { Source, TextDiff } from './Text';

type Json = Record<string, unknown>;
type Notebook = DiffOf<'notebook'>;

export const METADATA = 'metadata';
const NO_OUTPUTS: unknown[] = [];

function sourceOf(cell: Json | null): string {
  return [(cell?.source ?? []) as string | string[]].flat().join('');
}

function outputsOf(cell: Json | null): unknown[] {
  return Array.isArray(cell?.outputs) ? cell.outputs : NO_OUTPUTS;
}

function pretty(value: unknown): string {
  return JSON.stringify(value, null, 1);
}

function languageOf({ after_metadata, before_metadata }: Notebook, cell: Json | null): string {
  const { language_info, kernelspec } = { ...before_metadata, ...after_metadata } as Partial<
    Record<string, Json | null>
  >;
  const name = language_info?.name ?? kernelspec?.language;
  const code = typeof name === 'string' ? name : 'python';
  return cell?.cell_type === 'code' ? code : cell?.cell_type === 'markdown' ? 'markdown' : '';
}

export function metadataChanged(diff: Notebook): boolean {
  return pretty(diff.before_metadata) !== pretty(diff.after_metadata);
}

function OnceSeen({ lines, children }: { lines: string; children: ReactNode }) {
  const node = useRef<HTMLDivElement>(null);
  const seen = useSeen(node);
  const height = `${Math.min(lines.split('\n').length, 40) * 1.4 + 1}em`;
  return (
    <div ref={node} style={seen ? undefined : { height }}>
      {seen && children}
    </div>
  );
}

function Cell(props: {
  cell: Json | null;
  language: string;
  tint?: 'added' | 'removed';
  margin?: Margin;
}) {
  const { cell, language, tint, margin } = props;
  const [text, outputs] = [sourceOf(cell), outputsOf(cell)];
  const prose = cell?.cell_type === 'markdown';
  return (
    <OnceSeen lines={text}>
      {(!prose || tint) && <Source text={text} language={language} tint={tint} margin={margin} />}
      {prose && <Markdown text={text} />}
      {outputs.length > 0 && <Outputs outputs={outputs} />}
    </OnceSeen>
  );
}

/** The notebook on the later side of a diff, with no changes marked. */
export function NotebookView({ diff }: { diff: Notebook }) {
  return (
    <div className="jp-Agents-notebook">
      {diff.note && <Callout level="info" text={diff.note} />}
      {diff.cells.length === 0 && <p>{trans.__('This notebook has no cells.')}</p>}
      {diff.cells.map(({ after }, at) => (
        <Cell key={at} cell={after} language={languageOf(diff, after)} />
      ))}
    </div>
  );
}

/** @param bar Draws the controls for a cell's id, or for `METADATA`. */
export function NotebookDiff(props: {
  diff: Notebook;
  bar?: (id: string, name: string) => ReactNode;
}) {
  const { diff, bar } = props;
  const runs: CellDiff[][] = [];
  for (const cell of diff.cells) {
    const last = runs.at(-1);
    if (cell.status === 'unchanged' && last?.[0]?.status === 'unchanged') {
      last.push(cell);
    } else {
      runs.push([cell]);
    }
  }
  const metadata = trans.__('Notebook metadata');
  return (
    <div className="jp-Agents-notebook">
      {diff.note && <Callout level="info" text={diff.note} />}
      {runs.map(run =>
        run[0]!.status === 'unchanged' ? (
          <Unchanged key={run[0]!.id} diff={diff} cells={run} />
        ) : (
          <ChangedCell key={run[0]!.id} {...props} cell={run[0]!} />
        )
      )}
      {diff.before && diff.after && metadataChanged(diff) && (
        <section className="jp-Agents-cell" aria-label={metadata}>
          <header className="jp-Agents-hunk">
            <span className="jp-Agents-line">{metadata}</span>
            {bar?.(METADATA, metadata)}
          </header>
          <TextDiff
            before={pretty(diff.before_metadata)}
            after={pretty(diff.after_metadata)}
            language="json"
          />
        </section>
      )}
    </div>
  );
}

function Unchanged({ diff, cells }: { diff: Notebook; cells: CellDiff[] }) {
  const [open, setOpen] = useState(false);
  return useLayout().whole || open ? (
    cells.map(({ id, after }) => <Cell key={id} cell={after} language={languageOf(diff, after)} />)
  ) : (
    <button type="button" className="jp-Agents-folded" onClick={() => setOpen(true)}>
      {trans._n('%1 unchanged cell', '%1 unchanged cells', cells.length)}
    </button>
  );
}

function ChangedCell({ diff, cell, bar }: Parameters<typeof NotebookDiff>[0] & { cell: CellDiff }) {
  const { before, after, status } = cell;
  const language = languageOf(diff, after ?? before);
  const name = cellName(cell, diff.cells);
  const margins = useContext(MarginsContext);
  const margin = margins?.of(cell.id);
  const what = {
    added: trans.__('added'),
    removed: trans.__('removed'),
    moved: trans.__('moved from place %1', (cell.before_index ?? 0) + 1),
    modified: sourceOf(before) === sourceOf(after) ? trans.__('same source') : trans.__('edited'),
    unchanged: ''
  }[status];
  return (
    <section className="jp-Agents-cell" aria-label={`${name}, ${what}`}>
      <header className="jp-Agents-hunk">
        <span className="jp-Agents-line">
          {name} <small>{what}</small>
        </span>
        {margins?.cellButton(cell.id, name)}
        {bar?.(cell.id, name)}
      </header>
      {before && after ? (
        <OnceSeen lines={sourceOf(after)}>
          <Edited before={before} after={after} language={language} margin={margin} />
        </OnceSeen>
      ) : (
        <Cell
          cell={after ?? before}
          language={language}
          tint={after ? 'added' : 'removed'}
          margin={margin}
        />
      )}
      {margins?.underCell(cell.id)}
    </section>
  );
}

function Edited(props: { before: Json; after: Json; language: string; margin?: Margin }) {
  const { before, after, language, margin } = props;
  const [old, now] = [sourceOf(before), sourceOf(after)];
  const outputs = [outputsOf(before), outputsOf(after)] as const;
  const [oldRest, rest] = [before, after].map(({ cell_type, metadata, attachments }) =>
    pretty({ cell_type, metadata, attachments: attachments && Object.keys(attachments) })
  );
  const side = (list: unknown[]) =>
    list.length > 0 ? <Outputs outputs={list} /> : <p>{trans.__('No output')}</p>;
  return (
    <>
      {old === now ? (
        <Source text={now} language={language} margin={margin} />
      ) : (
        <TextDiff before={old} after={now} language={language} margin={margin} />
      )}
      {after.cell_type === 'markdown' && <Markdown text={now} />}
      {pretty(outputs[0]) !== pretty(outputs[1]) ? (
        <Pair before={side(outputs[0])} after={side(outputs[1])} />
      ) : (
        outputs[1].length > 0 && <Outputs outputs={outputs[1]} />
      )}
      {oldRest !== rest && (
        <details>
          <summary>{trans.__('The cell’s type or metadata changed')}</summary>
          <TextDiff before={oldRest ?? ''} after={rest ?? ''} language="json" />
        </details>
      )}
    </>
  );
}

/** How diffs are laid out: side by side where there is room, unless the person has chosen. */
import { PathExt } from '@jupyterlab/coreutils';
import { expandAllIcon } from '@jupyterlab/ui-components';
import React, { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react';

import { IconButton } from '../common/controls';
import { requiredContext } from '../common/hooks';
import { inlineIcon, splitIcon } from '../common/icons';
import { Stored } from '../common/stored';
import { SurroundingsContext } from '../markdown/context';
import { trans } from '../translation';
import { useView } from '../views/context';

const ROOM_FOR_TWO = 760;
const choice = new Stored('diff-layout', value => value === 'split' || value === 'inline');

interface Layout {
  split: boolean;
  /** Whether unchanged lines and cells are shown. */
  whole: boolean;
  setSplit: (split: boolean) => void;
  setWhole: (whole: boolean) => void;
}

export const [LayoutContext, useLayout] = requiredContext<Layout>('LayoutContext');

/** The part of a view that shows one file. Links in its Markdown start from that file's folder. */
export function FilePane({ path, children }: { path: string; children: ReactNode }) {
  const view = useView();
  const pane = useRef<HTMLElement>(null);
  const [wide, setWide] = useState(false);
  const [chosen, choose] = useState(() => choice.get());
  const [whole, setWhole] = useState(false);
  useLayoutEffect(() => {
    const measure = (width = 0) => width > 0 && setWide(width >= ROOM_FOR_TWO);
    const observer = new ResizeObserver(([entry]) => measure(entry?.contentRect.width));
    measure(pane.current?.clientWidth);
    observer.observe(pane.current!);
    return () => observer.disconnect();
  }, []);

  const layout = useMemo(() => {
    const setSplit = (split: boolean) => {
      choose(split ? 'split' : 'inline');
      choice.set(split ? 'split' : 'inline');
    };
    return { split: chosen ? chosen === 'split' : wide, whole, setSplit, setWhole };
  }, [chosen, wide, whole]);
  const surroundings = useMemo(() => {
    const cwd = PathExt.dirname(path);
    return { ...view, place: { cwd, root: view.client.status.get()?.root } };
  }, [view, path]);

  return (
    <section ref={pane} className="jp-Agents-filePane" aria-label={path}>
      <LayoutContext.Provider value={layout}>
        <SurroundingsContext.Provider value={surroundings}>{children}</SurroundingsContext.Provider>
      </LayoutContext.Provider>
    </section>
  );
}

export function LayoutButtons() {
  const { split, whole, setSplit, setWhole } = useLayout();
  return (
    <>
      <IconButton
        icon={split ? inlineIcon : splitIcon}
        label={split ? trans.__('Show inline') : trans.__('Show side by side')}
        onClick={() => setSplit(!split)}
      />
      <IconButton
        icon={expandAllIcon}
        label={trans.__('Show what is unchanged')}
        aria-pressed={whole}
        onClick={() => setWhole(!whole)}
      />
    </>
  );
}

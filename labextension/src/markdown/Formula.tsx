/** TeX, typeset by JupyterLab once it is on screen. */
import React, { useLayoutEffect, useRef } from 'react';

import { useSeen } from '../common/hooks';
import { useSurroundings } from './context';

/** Commands that can make a link, set attributes or load something. Such a formula stays text. */
const REACHES_OUT = /\\(href|style|class|cssId|data|mmlToken|require|bbox|unicode)(?![a-z])/i;

/** @param wait Whether the formula is still arriving. Half of one would be typeset as an error. */
export function Formula(props: { tex: string; display?: boolean; wait?: boolean }) {
  const { tex, display, wait } = props;
  const { typesetter } = useSurroundings();
  const node = useRef<HTMLSpanElement>(null);
  const seen = useSeen(node);

  useLayoutEffect(() => {
    const formula = document.createElement('span');
    node.current?.replaceChildren(formula);
    if (typesetter && seen && !wait && !REACHES_OUT.test(tex)) {
      formula.textContent = display ? `\\[${tex}\\]` : `\\(${tex}\\)`;
      void typesetter.typeset(formula);
    } else {
      formula.textContent = tex;
    }
  }, [tex, display, wait, seen, typesetter]);

  return (
    <span
      ref={node}
      className="jp-Agents-math"
      data-display={display}
      tabIndex={display ? 0 : undefined}
    />
  );
}

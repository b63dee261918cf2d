/** A command's output, with its ANSI colours drawn as in a notebook's outputs. */
import Anser from 'anser';
import React, { type CSSProperties, useLayoutEffect, useMemo, useRef } from 'react';

/** Of each line, what a terminal would show after its carriage returns, as in a progress bar. */
function overwritten(text: string): string {
  return text
    .split('\n')
    .map(line => line.split('\r').findLast(part => part !== '') ?? '')
    .join('\n');
}

/** JupyterLab's class for one of the sixteen named colours. */
function themed(name: string | null, side: 'fg' | 'bg'): string | undefined {
  const named = /^ansi-(bright-)?(black|red|green|yellow|blue|magenta|cyan|white)$/.exec(
    name ?? ''
  );
  return named ? `ansi-${named[2]}${named[1] ? '-intense' : ''}-${side}` : undefined;
}

function colour(text: string): React.JSX.Element[] {
  const exact = Anser.ansiToJson(text, { remove_empty: true });
  return Anser.ansiToJson(text, { remove_empty: true, use_classes: true }).map((piece, at) => {
    const [fg, bg] = [themed(piece.fg, 'fg'), themed(piece.bg, 'bg')];
    const style: CSSProperties = {
      color: piece.fg && !fg ? `rgb(${exact[at]?.fg})` : undefined,
      background: piece.bg && !bg ? `rgb(${exact[at]?.bg})` : undefined
    };
    const classes = [fg, bg, ...piece.decorations.map(name => `ansi-${name}`)];
    return (
      <span key={at} className={classes.join(' ').trim()} style={style}>
        {piece.content}
      </span>
    );
  });
}

/** @param live Whether more is coming. The box then follows the end, unless scrolled away. */
export function Output({ text, live, label }: { text: string; live: boolean; label: string }) {
  const pieces = useMemo(() => colour(overwritten(text)), [text]);
  const box = useRef<HTMLPreElement>(null);
  const following = useRef(live);
  useLayoutEffect(() => {
    if (following.current) {
      box.current?.scrollTo({ top: box.current.scrollHeight });
    }
  }, [text]);
  return (
    <div className="jp-Agents-output jp-RenderedText" role="group" aria-label={label}>
      <pre
        ref={box}
        tabIndex={0}
        onScroll={({ currentTarget: node }) => {
          following.current = node.scrollHeight - node.scrollTop - node.clientHeight < 24;
        }}
      >
        {pieces}
      </pre>
    </div>
  );
}

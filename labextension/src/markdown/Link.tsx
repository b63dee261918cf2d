/** Links: to the web in a new tab, to the project's files in JupyterLab, and to nothing else. */
import React, { type ReactNode, useEffect, useState } from 'react';

import { attempt } from '../common/report';
import type { CellPlace } from '../documents/cells';
import { resolveTarget } from '../documents/paths';
import { trans } from '../translation';
import { useSurroundings } from './context';

/** Code that might name a file: it has an extension or a folder, and perhaps a line. */
const PATH_LIKE = /^[\p{L}\p{N}_@+./-]*[./][\p{L}\p{N}_-]+(:\d+([:-]\d+)?|#L\d+)?$/u;

export function Link({ href, children }: { href: string; children: ReactNode }) {
  const target = resolveTarget(href, useSurroundings().place);
  if (!target) {
    return <span title={href}>{children}</span>;
  }
  return target.kind === 'file' ? (
    <FileLink
      path={target.path}
      line={target.line}
      cell={target.cell ? { id: target.cell } : undefined}
    >
      {children}
    </FileLink>
  ) : (
    <a href={target.url} title={target.url} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

export function FileLink(props: {
  path: string;
  line?: number;
  cell?: CellPlace;
  children: ReactNode;
}) {
  const { path, line, cell, children } = props;
  const { files } = useSurroundings();
  return (
    <a
      href="#"
      title={
        cell
          ? trans.__('Show this cell in %1', path)
          : line
            ? trans.__('Open %1 at line %2', path, line)
            : trans.__('Open %1', path)
      }
      onClick={event => {
        event.preventDefault();
        void attempt(trans.__('Could not open %1', path), files.open(path, line, cell));
      }}
    >
      {children}
    </a>
  );
}

/** Inline code, which becomes a link if it names a file that exists. */
export function InlineCode({ text }: { text: string }) {
  const { files, place } = useSurroundings();
  const target = text.length < 256 && PATH_LIKE.test(text) ? resolveTarget(text, place) : null;
  const file = target?.kind === 'file' ? target : undefined;
  const path = file?.path;
  const [found, setFound] = useState<string>();
  useEffect(() => {
    if (path) {
      void files.exists(path).then(exists => exists && setFound(path));
    }
  }, [files, path]);

  const code = <code>{text}</code>;
  return file && file.path === found ? (
    <FileLink path={file.path} line={file.line}>
      {code}
    </FileLink>
  ) : (
    code
  );
}

/** Makes the files and web addresses in a terminal clickable. Nothing opens without a click. */
import { Dialog, showDialog } from '@jupyterlab/apputils';
import type { IBufferCellPosition, ILink, Terminal } from '@xterm/xterm';

import { attempt } from '../common/report';
import type { ProjectFiles } from '../documents/files';
import { type Place, resolveTarget, type Target } from '../documents/paths';
import { trans } from '../translation';

const CANDIDATE = /https?:\/\/[^\s"'<>`]+|[\p{L}\p{N}_.~@+/-]+(?::\d+){0,2}/gu;
const MOST_WRAPPED_ROWS = 20;

/** The line that a row is part of, and the cell of each of its UTF-16 units. */
function lineAt(terminal: Terminal, row: number): [string, IBufferCellPosition[]] {
  const buffer = terminal.buffer.active;
  let first = row;
  while (buffer.getLine(first)?.isWrapped && row - first < MOST_WRAPPED_ROWS) {
    first -= 1;
  }
  let text = '';
  const cells: IBufferCellPosition[] = [];
  for (let y = first; y <= row + MOST_WRAPPED_ROWS; y++) {
    const line = buffer.getLine(y);
    if (!line || (y > row && !line.isWrapped)) {
      break;
    }
    for (let x = 0; x < terminal.cols; x++) {
      const cell = line.getCell(x);
      text += cell?.getWidth() ? cell.getChars() || ' ' : '';
      while (cells.length < text.length) {
        cells.push({ x: x + 1, y: y + 1 });
      }
    }
  }
  return [text, cells];
}

export function provideLinks(
  terminal: Terminal,
  place: () => Place,
  files: () => ProjectFiles
): void {
  const open = (target: Target): void => {
    if (target.kind === 'web') {
      window.open(target.url, '_blank', 'noopener,noreferrer');
    } else {
      const failure = trans.__('Could not open %1', target.path);
      void attempt(failure, files().open(target.path, target.line));
    }
  };

  const linksOf = async (row: number): Promise<ILink[]> => {
    const [line, cells] = lineAt(terminal, row - 1);
    const links: ILink[] = [];
    for (const { 0: found, index } of line.matchAll(CANDIDATE)) {
      const text = found.replace(/[.,;:!?)\]]+$/, '');
      const target = /[./]/.test(text) ? resolveTarget(text, place()) : null;
      const [start, end] = [cells[index], cells[index + text.length - 1]];
      if (
        target &&
        start &&
        end &&
        (target.kind === 'web' || (await files().exists(target.path)))
      ) {
        links.push({ text, range: { start, end }, activate: () => open(target) });
      }
    }
    return links;
  };
  terminal.registerLinkProvider({
    provideLinks: (row, provide) => void linksOf(row).then(provide)
  });

  // A program's own link may show one thing and lead to another, so its address is shown first.
  const follow = async (address: string): Promise<void> => {
    const target = resolveTarget(address, place());
    if (target?.kind === 'web') {
      const { button } = await showDialog({
        title: trans.__('Open this link?'),
        body: target.url,
        buttons: [Dialog.cancelButton(), Dialog.okButton({ label: trans.__('Open') })]
      });
      if (!button.accept) {
        return;
      }
    }
    if (target) {
      open(target);
    }
  };
  terminal.options.linkHandler = {
    allowNonHttpProtocols: true,
    activate: (_, address) => void follow(address)
  };
}

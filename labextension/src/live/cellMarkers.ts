/** Draws agents' unreviewed edits in a notebook. */
import type { Notebook } from '@jupyterlab/notebook';

import type { Marker } from '../client/types';
import { keepCellInPlace } from '../documents/position';

const CHIPS = 'jp-Agents-cellChips';

export function drawCells(
  notebook: Notebook,
  markers: Marker[],
  chip: (marker: Marker) => HTMLElement
): void {
  const cells = notebook.widgets;
  const scrollBack = keepCellInPlace(notebook); // A cell with chips is taller.
  for (const cell of cells) {
    cell.removeClass('jp-Agents-changedCell');
    cell.node.querySelector(`:scope > .${CHIPS}`)?.remove();
  }
  for (const marker of markers) {
    // A deleted cell is marked on the one that followed it.
    const cell = cells[Math.min(marker.start, cells.length - 1)];
    if (!cell) {
      continue;
    }
    if (marker.end > marker.start) {
      cell.addClass('jp-Agents-changedCell');
    }
    const chips = cell.node.querySelector(`:scope > .${CHIPS}`) ?? document.createElement('div');
    chips.className = CHIPS;
    cell.node.appendChild(chips).append(chip(marker));
  }
  scrollBack();
}

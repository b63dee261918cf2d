/** The parts of the page that this extension draws, as one selector. */
export const OURS = [
  '.jp-Agents-panel',
  '.jp-Agents-view',
  '.jp-Agents-sidebar',
  '.jp-Agents-dialog',
  '.jp-Agents-trouble',
  '.jp-Agents-editChip',
  '.jp-Agents-cellEdit',
  '.jp-Agents-fix'
].join();

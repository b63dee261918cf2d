/** The icons that JupyterLab lacks. */
import { LabIcon } from '@jupyterlab/ui-components';

function icon(name: string, path: string, colour = 'jp-icon3'): LabIcon {
  return new LabIcon({
    name: `jupyter-agents:${name}`,
    svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24"><path class="${colour} jp-icon-selectable" fill="#616161" fill-rule="evenodd" d="${path}"/></svg>`
  });
}

const BUBBLE_WITH_SPARK =
  'M4 3h16a2 2 0 0 1 2 2v12a2 2 0 0 1-2 2H9l-4 3.5V19H4a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2z' +
  'm8 2.5c-.6 3.4-2.1 4.9-5.5 5.5 3.4.6 4.9 2.1 5.5 5.5.6-3.4 2.1-4.9 5.5-5.5-3.4-.6-4.9-2.1-5.5-5.5z';
const PROMPT_WITH_SPARK =
  'M4 3.5h16a2 2 0 0 1 2 2v13a2 2 0 0 1-2 2H4a2 2 0 0 1-2-2v-13a2 2 0 0 1 2-2z' +
  'M6.4 8L5.2 9.2 8 12l-2.8 2.8L6.4 16l4-4zM15.5 8c-.4 2.5-1.5 3.6-4 4 2.5.4 3.6 1.5 4 4 .4-2.5 1.5-3.6 4-4-2.5-.4-3.6-1.5-4-4z';
const SHIELD =
  'M12 2l8 3v6.2c0 4.8-3.2 9-8 10.8-4.8-1.8-8-6-8-10.8V5zm0 2.1L6 6.4v4.8c0 3.7 2.3 7 6 8.6 3.7-1.6 6-4.9 6-8.6V6.4z';

export const agentIcon = icon('agent', BUBBLE_WITH_SPARK);
export const launchIcon = icon('launch', BUBBLE_WITH_SPARK, 'jp-icon-brand1');
export const reviewIcon = icon(
  'review',
  'M5 2h10l5 5v15H5zm6.5 4.5V9H9v2h2.5v2.5h2V11H16V9h-2.5V6.5zM9 16v2h7v-2z'
);
export const commentIcon = icon(
  'comment',
  'M3 4h18v14H9l-4 3.5V18H3zm2 2v10h14V6zm2 2v2h10V8zm0 4v2h6v-2z'
);
export const attemptsIcon = icon('attempts', 'M2 5h20v14H2zm2 2v10h4V7zm6 0v10h4V7zm6 0v10h4V7z');
export const splitIcon = icon('split', 'M3 4h18v16H3zm2 2v12h6V6zm8 0v12h6V6z');
export const inlineIcon = icon('inline', 'M3 4h18v16H3zm2 2v5h14V6zm0 7v5h14v-5z');
export const terminalTabIcon = icon('terminal', PROMPT_WITH_SPARK);
export const terminalAgentIcon = icon('launch-terminal', PROMPT_WITH_SPARK, 'jp-icon-brand1');
export const sendIcon = icon('send', 'M12 4l7 7-1.4 1.4L13 7.8V20h-2V7.8l-4.6 4.6L5 11z');
export const warningIcon = icon(
  'warning',
  'M12 3l10.5 18h-21zm-1 6.5V15h2V9.5zm0 7v2h2v-2z',
  'jp-icon-warn0'
);
export const commandIcon = icon('command', 'M4.4 5.6L10.8 12l-6.4 6.4L3 17l5-5-5-5zM12 17h9v2h-9z');
export const infoIcon = icon(
  'info',
  'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 1.8a7.2 7.2 0 1 1 0 14.4 7.2 7.2 0 0 1 0-14.4zM11 11v6h2v-6zm0-4v2h2V7z'
);
export const followIcon = icon(
  'follow',
  'M12 5C7 5 3.3 8.2 1.5 12 3.3 15.8 7 19 12 19s8.7-3.2 10.5-7C20.7 8.2 17 5 12 5zm0 2.5a4.5 4.5 0 1 1 0 9 4.5 4.5 0 0 1 0-9zm0 2a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z'
);
export const taskIcon = icon(
  'task',
  'M8 3h13v13H8zm2 2v9h9V5zM3 8h2v11h11v2H3zm10-1.5l4.5 3-4.5 3z'
);
export const scheduleIcon = icon(
  'schedule',
  'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zm0 2a7 7 0 1 1 0 14 7 7 0 0 1 0-14zm-1 2v5.6l4.2 2.5 1-1.7-3.2-1.9V7z'
);
export const memoryIcon = icon('memory', 'M5 3h14v19l-7-4.5L5 22zm2 2v13.3l5-3.2 5 3.2V5z');
export const guardedIcon = icon(
  'guarded',
  `${SHIELD}M15.3 8.3l1.3 1.3-5.6 5.6-3.4-3.4 1.3-1.3 2.1 2.1z`
);
export const unguardedIcon = icon('unguarded', `${SHIELD}M8.5 10.5h7v2h-7z`);
export const forkIcon = icon(
  'fork',
  'M5 3h2v5c0 2 1 3 3 3h4c2 0 3-1 3-3V3h2v5c0 3.2-1.8 5-5 5h-1v8h-2v-8h-1c-3.2 0-5-1.8-5-5z'
);
export const editCellIcon = icon(
  'edit-cell',
  'M18 6l4 4-11 11H7v-4zM6.5 1.5c-.5 3.1-1.9 4.5-5 5 3.1.5 4.5 1.9 5 5 .5-3.1 1.9-4.5 5-5-3.1-.5-4.5-1.9-5-5z'
);

/** The icons of tasks and memory. */
import { icon } from '../common/icons';

export const taskIcon = icon(
  'task',
  'M8 3h13v13H8zm2 2v9h9V5zM3 8h2v11h11v2H3zm10-1.5l4.5 3-4.5 3z'
);
export const memoryIcon = icon('memory', 'M5 3h14v19l-7-4.5L5 22zm2 2v13.3l5-3.2 5 3.2V5z');

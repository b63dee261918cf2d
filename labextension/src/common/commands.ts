/** The ids of the commands, and how a command describes its arguments. */

/** Commands about one session take its `id`, and otherwise act on the current panel's. */
export const CommandIDs = {
  create: 'agents:new',
  more: 'agents:more',
  definitions: 'agents:definitions',
  launchDetails: 'agents:launch-details',
  /** Takes a definition's `sign_in` as `program`, and resolves when its dialog has closed. */
  signIn: 'agents:sign-in',
  connectModel: 'agents:connect-model',
  open: 'agents:open',
  ask: 'agents:ask',
  editCell: 'agents:edit-cell',
  fix: 'agents:fix',
  rename: 'agents:rename',
  share: 'agents:share',
  fork: 'agents:fork',
  review: 'agents:review',
  commit: 'agents:commit',
  conversations: 'agents:conversations',
  report: 'agents:report',
  tryWays: 'agents:try-several-ways',
  compare: 'agents:compare-attempts',
  openFiles: 'agents:open-files',
  resolve: 'agents:resolve',
  fileHistory: 'agents:file-history',
  history: 'agents:history',
  origin: 'agents:origin',
  whoWrote: 'agents:who-wrote-this',
  turnAtCursor: 'agents:review-turn-at-cursor',
  checkpoint: 'agents:checkpoint',
  follow: 'agents:follow',
  takeOver: 'agents:take-over',
  handBack: 'agents:hand-back',
  interrupt: 'agents:interrupt',
  stop: 'agents:stop',
  restart: 'agents:restart',
  guard: 'agents:guard',
  rebuild: 'agents:rebuild',
  environment: 'agents:change-environment',
  checkNotebook: 'agents:check-notebook',
  reviewTrust: 'agents:review-trust',
  reset: 'agents:reset',
  delete: 'agents:delete',
  archive: 'agents:archive',
  exportMarkdown: 'agents:export-markdown',
  exportJson: 'agents:export-json',
  exportHandIn: 'agents:export-hand-in',
  /** Takes a `text`, and resolves to whether it was scheduled. */
  schedule: 'agents:schedule',
  /** These four take a schedule's `id`. */
  runSchedule: 'agents:run-schedule',
  pauseSchedule: 'agents:pause-schedule',
  editSchedule: 'agents:edit-schedule',
  deleteSchedule: 'agents:delete-schedule',
  notifications: 'agents:notifications',
  memory: 'agents:memory',
  setName: 'agents:set-name',
  search: 'agents:search',
  showSidebar: 'agents:show-sidebar'
} as const;

type Argument = [type: 'string' | 'boolean' | 'array', description: string];

/** A command's `describedBy`. */
export function takes(args: Record<string, Argument> = {}, required?: string[]) {
  const properties = Object.fromEntries(
    Object.entries(args).map(([name, [type, description]]) => [name, { type, description }])
  );
  return { args: { type: 'object', properties, ...(required && { required }) } };
}

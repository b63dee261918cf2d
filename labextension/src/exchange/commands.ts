/** The command that opens a session's files, and its arguments. */
export const OPEN_FILE = 'agents:open-files';

/** Without a `file` it shows all of them. */
export type FileArgs = { session: string; file?: string; name?: string };

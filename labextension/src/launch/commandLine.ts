/** Turns a command line that a person typed into a program and its arguments. */

/** The definition whose sessions bring a command of their own. */
export const COMMAND = 'command';

/** Plain words run as they are, so that a known agent is recognised. The rest needs a shell. */
export function commandOf(line: string): string[] | undefined {
  const words = line.trim().split(/\s+/);
  if (!words[0]) {
    return undefined;
  }
  const plain = !words[0].includes('=') && words.every(word => /^[\w@%+=:,./-]+$/.test(word));
  return plain ? words : ['sh', '-c', line.trim()];
}

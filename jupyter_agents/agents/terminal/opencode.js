// An OpenCode plugin that tells the server how a turn is going, as hook.sh does for others.
import { closeSync, constants, openSync, writeSync } from 'node:fs';

function tell(news, conversation, path) {
  try {
    const flags = constants.O_WRONLY | constants.O_NONBLOCK;
    const pipe = openSync(process.env.JUPYTER_AGENTS_HOOKS, flags);
    writeSync(pipe, JSON.stringify({ news, conversation, path }) + '\n');
    closeSync(pipe);
  } catch {
    // Never hold the agent up.
  }
}

export const JupyterAgents = async () => {
  const subagents = new Set();
  return {
    event: async ({ event: { type, properties } }) => {
      if (type === 'session.created' && properties.info.parentID) {
        subagents.add(properties.info.id);
      } else if (type === 'session.status' && !subagents.has(properties.sessionID)) {
        tell(properties.status.type === 'idle' ? 'done' : 'working', properties.sessionID);
      } else if (type === 'permission.asked' || type === 'question.asked') {
        tell('asking');
      } else if (type === 'file.edited') {
        tell('edited', undefined, properties.file);
      }
    }
  };
};

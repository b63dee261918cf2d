// An OpenCode plugin that tells the server how a turn is going, as hook.sh does for others.
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';

function tell(news, conversation, path, told) {
  try {
    const flags = constants.O_WRONLY | constants.O_NONBLOCK;
    const pipe = openSync(process.env.JUPYTER_AGENTS_HOOKS, flags);
    writeSync(pipe, JSON.stringify({ news, conversation, path, told }) + '\n');
    closeSync(pipe);
  } catch {
    // Never hold the agent up.
  }
}

function notes() {
  try {
    return readFileSync(join(dirname(process.env.JUPYTER_AGENTS_HOOKS), 'notes'), 'utf8');
  } catch {
    return '';
  }
}

export const JupyterAgents = async () => {
  const subagents = new Set();
  return {
    'chat.message': async ({ sessionID }, { parts }) => {
      const [text, typed] = [notes(), parts.findLast(part => part.type === 'text')];
      if (text && typed && !subagents.has(sessionID)) {
        parts.push({ ...typed, id: `${typed.id}n`, text, synthetic: true });
        tell('working', sessionID, undefined, true);
      }
    },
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

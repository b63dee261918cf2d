// An OpenCode plugin that tells the server how a turn is going, as hook.sh does for others.
import { closeSync, constants, openSync, readFileSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';

function tell(news, more) {
  try {
    const flags = constants.O_WRONLY | constants.O_NONBLOCK;
    const pipe = openSync(process.env.JUPYTER_AGENTS_HOOKS, flags);
    writeSync(pipe, JSON.stringify({ news, ...more }) + '\n');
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
  let model; // that last answered in this turn
  return {
    // Another OpenCode, started by a command, must not pass its conversation off as this one.
    'shell.env': async (_, { env }) => {
      env.JUPYTER_AGENTS_HOOKS = '';
    },
    'chat.message': async ({ sessionID }, { parts }) => {
      const [text, typed] = [notes(), parts.findLast(part => part.type === 'text')];
      if (text && typed && !subagents.has(sessionID)) {
        parts.push({ ...typed, id: `${typed.id}n`, text, synthetic: true });
        tell('working', { conversation: sessionID, told: true });
      }
    },
    event: async ({ event: { type, properties } }) => {
      if (type === 'session.created' && properties.info.parentID) {
        subagents.add(properties.info.id);
      } else if (type === 'session.status' && !subagents.has(properties.sessionID)) {
        const [conversation, done] = [properties.sessionID, properties.status.type === 'idle'];
        tell(done ? 'done' : 'working', { conversation, model });
        model = done ? undefined : model;
      } else if (type === 'message.updated' && !subagents.has(properties.info.sessionID)) {
        model = properties.info.finish ? properties.info.modelID : model;
      } else if (type === 'permission.asked' || type === 'question.asked') {
        tell('asking');
      } else if (type === 'file.edited') {
        tell('edited', { path: properties.file });
      }
    }
  };
};

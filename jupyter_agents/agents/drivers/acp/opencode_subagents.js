// An OpenCode plugin that tells us of sub-agents' tool calls, and brings us their requests.
//
// `opencode acp` drops both, so a sub-agent that asks would wait for good (anomalyco/opencode#48232).
// A plugin runs in the same process, and so can speak the protocol on the same streams.
import { randomUUID } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';

const KINDS = {
  bash: 'execute',
  edit: 'edit',
  write: 'edit',
  apply_patch: 'edit',
  read: 'read',
  grep: 'search',
  glob: 'search',
  webfetch: 'fetch',
  task: 'think'
};
const STATUSES = { running: 'in_progress', completed: 'completed', error: 'failed' };
const OPTIONS = [
  { optionId: 'once', kind: 'allow_once', name: 'Allow once' },
  { optionId: 'always', kind: 'allow_always', name: 'Always allow' },
  { optionId: 'reject', kind: 'reject_once', name: 'Reject' }
];

function send(message) {
  process.stdout.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');
}

// OpenCode's own reader sees the reply too, and ignores it.
function request(method, params) {
  const [id, decoder] = [randomUUID(), new StringDecoder()];
  let rest = '';
  return new Promise(resolve => {
    process.stdin.on('data', function listen(data) {
      const lines = (rest + decoder.write(data)).split('\n');
      rest = lines.pop();
      const reply = lines.find(line => line.includes(id));
      if (reply) {
        process.stdin.off('data', listen);
        resolve(JSON.parse(reply).result);
      }
    });
    send({ id, method, params });
  });
}

function toolCall({ callID, tool, state }) {
  const { input = {} } = state;
  const text = state.output ?? state.error;
  return {
    toolCallId: callID,
    title: input.command ?? (state.title || tool),
    kind: KINDS[tool] ?? 'other',
    status: STATUSES[state.status],
    rawInput: input,
    locations: typeof input.filePath === 'string' ? [{ path: input.filePath }] : [],
    content: text ? [{ type: 'content', content: { type: 'text', text } }] : []
  };
}

function askedCall({ id, tool, permission, patterns, metadata }) {
  const files = metadata.files ?? [{ filePath: metadata.filepath, patch: metadata.diff }];
  const edits = permission === 'edit' ? files : [];
  return {
    toolCallId: tool?.callID ?? id,
    title: metadata.command ?? patterns.join(', '),
    kind: KINDS[permission] ?? 'other',
    rawInput: metadata,
    locations: edits.flatMap(f => [f.filePath, f.movePath].filter(Boolean)).map(path => ({ path })),
    _meta: { diffs: Object.fromEntries(edits.map(file => [file.filePath, file.patch])) }
  };
}

export const JupyterAgentsSubagents = async ({ client }) => {
  if (!process.argv.includes('acp')) {
    return {}; // This is another OpenCode, which one of the agent's commands has started.
  }
  const parents = new Map(); // each sub-agent's session, and the call that it works for
  const open = new Set();
  let asking = Promise.resolve();

  // One answer can settle other requests too, so they are put one at a time.
  async function ask(asked) {
    const { id, sessionID } = asked;
    if (!open.has(id)) {
      return;
    }
    let response = 'reject';
    try {
      const call = askedCall(asked);
      call._meta.parent = parents.get(sessionID);
      const params = { sessionId: sessionID, toolCall: call, options: OPTIONS };
      response = (await request('session/request_permission', params))?.outcome.optionId ?? response;
    } finally {
      const path = { id: sessionID, permissionID: id };
      await client.postSessionIdPermissionsPermissionId({ path, body: { response } });
    }
  }

  return {
    event: async ({ event: { type, properties } }) => {
      const { part, info } = properties;
      if (type === 'session.created' && info.parentID) {
        parents.set(info.id, undefined);
      } else if (type === 'message.part.updated' && part.type === 'tool') {
        if (part.tool === 'task' && part.state.metadata?.sessionId) {
          parents.set(part.state.metadata.sessionId, part.callID);
        }
        if (parents.has(part.sessionID) && part.state.status in STATUSES) {
          const _meta = { parent: parents.get(part.sessionID) };
          const update = { sessionUpdate: 'tool_call_update', ...toolCall(part), _meta };
          send({ method: 'session/update', params: { sessionId: part.sessionID, update } });
        }
      } else if (type === 'permission.asked' && parents.has(properties.sessionID)) {
        open.add(properties.id);
        asking = asking.then(() => ask(properties)).catch(console.error);
      } else if (type === 'permission.replied') {
        open.delete(properties.requestID);
      }
    }
  };
};

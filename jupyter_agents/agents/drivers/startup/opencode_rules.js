// An OpenCode plugin that applies the session's mode to all but what a person's own rules deny.
//
// In OpenCode the last rule that matches wins, and settings are merged key by key, so a setting of
// ours would replace the person's. Ours come under keys such as `bash**`, which match the same tool
// but are nobody else's. They deny everything, until this plugin replaces them with the mode, woven
// into the person's rules once all are loaded.
const MARK = '**';
// What OpenCode's own agents deny themselves, which any general rule would override.
const OWN_LIMITS = {
  explore: { edit: { '*': 'deny' } },
  plan: { edit: { '*': 'deny', '*opencode/plans/*.md': 'allow' } }
};

function covers(key, tool) {
  const escaped = key.replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replaceAll('*', '.*').replaceAll('?', '.')}$`).test(tool);
}

function table(rules) {
  return typeof rules === 'string' ? { '*': rules } : (rules ?? {});
}

// One tool's rules from these layers, the weakest first, with `action` for whatever is not denied.
function woven(tool, action, layers) {
  const rules = new Map([['*', action]]);
  for (const [key, given] of layers.flatMap(layer => Object.entries(table(layer)))) {
    for (const [pattern, said] of covers(key, tool) ? Object.entries(table(given)) : []) {
      rules.delete(pattern);
      rules.set(pattern, said === 'deny' ? 'deny' : action);
    }
  }
  return Object.fromEntries(rules);
}

// The marked keys come last, and unlike a plain `webfetch` they may hold a table.
function withMode(mode, own, layers) {
  const added = Object.keys(mode).map(tool => [tool + MARK, woven(tool, mode[tool], layers)]);
  return { ...table(own), ...Object.fromEntries(added) };
}

export const JupyterAgentsRules = async () => ({
  // These variables were set for OpenCode's start alone. To npm, an empty one is unset.
  'shell.env': async (_, { env }) => {
    for (const name of process.env.JUPYTER_AGENTS_NPM?.match(/\S+/g) ?? []) {
      env[name] = '';
    }
  },
  config: async config => {
    const [mode, own] = [JSON.parse(process.env.JUPYTER_AGENTS_RULES), {}];
    for (const [key, rules] of Object.entries(table(config.permission))) {
      if (!key.endsWith(MARK) || key === MARK || typeof rules !== 'string') {
        own[key] = rules;
      }
    }
    config.permission = withMode(mode, own, [own]);
    const agents = { explore: {}, plan: {}, ...config.agent };
    for (const [name, agent] of Object.entries(agents)) {
      const layers = [OWN_LIMITS[name], own, agent.permission];
      agents[name] = { ...agent, permission: withMode(mode, agent.permission, layers) };
    }
    config.agent = agents;
  }
});

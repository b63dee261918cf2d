// Import rules, which count type-only imports too: no cycles, and folders import only downwards.

/** From the top. A folder may import from later rows, but not from its own row or earlier ones. */
const LAYERS = [
  // Features. A folder that is in no row lies above them all.
  ['terminal', 'sidebar', 'definitions', 'history', 'live', 'memory', 'sessions'],
  ['attempts'],
  ['chat', 'attention', 'schedules'],
  ['accounts', 'context', 'course', 'environments', 'exchange', 'launch', 'people'],
  ['tasks'],
  ['review'],
  ['comments'],
  // What features share.
  ['diff', 'undo'],
  ['views'],
  ['markdown'],
  ['panels'],
  ['documents'],
  ['common', 'keyboard'],
  ['client']
];

const layerRules = LAYERS.flatMap((row, at) =>
  row.map(folder => ({
    name: 'layers',
    severity: 'error',
    from: { path: `^src/${folder}/` },
    to: {
      path: '^src/.+/',
      pathNot: [folder, ...LAYERS.slice(at + 1).flat()].map(each => `^src/${each}/`)
    }
  }))
);

export default {
  forbidden: [
    { name: 'cycle', severity: 'error', from: {}, to: { circular: true } },
    ...layerRules
  ],
  options: { includeOnly: '^src/', tsPreCompilationDeps: true }
};

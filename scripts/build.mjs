import { rmSync, writeFileSync } from 'node:fs'
import { basename } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { buildTypes } from './build-types.mjs'
import { ENTRY_POINTS } from './entry-points.mjs'
import { writeLicences } from './licences.mjs'
import { ONE_FILE } from './one-file.mjs'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
rmSync('dist', { recursive: true, force: true })

const common = { bundle: true, logLevel: 'warning', outdir: 'dist', metafile: true }
const host = { ...common, platform: 'node', format: 'esm', target: 'node20' }

// Loading zod's hundred files took longer than all the rest of an import, so the parts that are used are copied in.
const ONLY_ZOD_INLINED = {
  name: 'only-zod-inlined',
  setup(build) {
    build.onResolve({ filter: /^[@\w]/ }, ({ path, kind }) =>
      kind === 'entry-point' || /^zod(\/|$)/.test(path) ? undefined : { path, external: true },
    )
  },
}

const builds = await Promise.all([
  build({
    ...host,
    entryPoints: {
      ...Object.fromEntries(Object.entries(ENTRY_POINTS).map(([name, module]) => [name, `src/${module}.ts`])),
      'temporal-workflow': 'src/backends/temporal/workflow.ts',
      'tool-thread': 'src/tools/thread.ts',
    },
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    plugins: [ONLY_ZOD_INLINED],
  }),
  build({
    ...host,
    ...ONE_FILE,
    entryPoints: {
      program: 'src/cli/program.ts',
      'check-program': 'src/cli/check-program.ts',
      'conformance-adapter': 'src/conformance/cordon-adapter.ts',
    },
  }),
  build({
    ...host,
    ...ONE_FILE,
    entryPoints: { cordon: 'src/cli/main.ts' },
    external: ['./program.js', './check-program.js'],
  }),
  build({
    ...host,
    entryPoints: { 'mcp-sdk': 'src/tools/mcp/sdk.ts' },
    alias: { '@modelcontextprotocol/client/_shims': './src/tools/mcp/sdk-shims.ts' },
    external: ['zod'],
    minifyWhitespace: true,
    lineLimit: 200,
  }),
  // The sandbox may read only its own folder, so each of its three programs is one self-contained file.
  build({
    ...common,
    entryPoints: { 'sandbox/process': 'src/sandbox/process/main.ts' },
    outExtension: { '.js': '.cjs' },
    platform: 'node',
    target: 'node24',
  }),
  build({
    ...common,
    entryPoints: {
      'sandbox/guest': 'src/host-bindings/guest/main.ts',
      'sandbox/validator': 'src/host-bindings/schema/main.ts',
    },
    format: 'iife',
    globalName: 'entry',
    target: 'node24',
  }),
])

writeLicences(builds, 'dist/LICENCES.txt')

// `require` gets the very module that `import` does, so a host that uses both has one copy of each class.
for (const name of Object.keys(ENTRY_POINTS)) {
  writeFileSync(`dist/${name}.cjs`, `module.exports = require('./${basename(name)}.js')\n`)
}

if (!process.argv.includes('--no-types')) buildTypes()

import { execFileSync } from 'node:child_process'
import { existsSync, rmSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
rmSync('dist', { recursive: true, force: true })

const common = { bundle: true, logLevel: 'warning', outdir: 'dist' }
const present = (entries) => Object.fromEntries(Object.entries(entries).filter(([, file]) => existsSync(file)))

await Promise.all([
  build({
    ...common,
    entryPoints: present({
      index: 'src/index.ts',
      cordon: 'src/cli/main.ts',
      'temporal-workflow': 'src/backends/temporal/workflow.ts',
      'conformance-adapter': 'src/conformance/cordon-adapter.ts',
      'search-worker': 'src/backends/api/tools/search-worker.ts',
    }),
    platform: 'node',
    format: 'esm',
    target: 'node20',
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    packages: 'external',
  }),
  // The sandbox may read only its own folder, so each of its three programs is one self-contained file.
  build({
    ...common,
    entryPoints: present({ 'sandbox/process': 'src/sandbox/process/main.ts' }),
    outExtension: { '.js': '.cjs' },
    platform: 'node',
    target: 'node24',
  }),
  build({
    ...common,
    entryPoints: present({
      'sandbox/guest': 'src/host-bindings/guest/main.ts',
      'sandbox/validator': 'src/host-bindings/schema/main.ts',
    }),
    format: 'iife',
    globalName: 'entry',
    target: 'node24',
  }),
])

// Without checking, so that the build needs no isolated-vm types: `npm run typecheck` checks. `--no-types` is quicker.
if (!process.argv.includes('--no-types')) {
  const tsc = ['node_modules/typescript/bin/tsc', '--emitDeclarationOnly', '--noCheck']
  execFileSync(process.execPath, tsc, { stdio: ['ignore', 2, 2] })
}

// The trusted base, computed from the import graph. `npm run trusted-base` lists its files in the order to read them.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { ROOT } from './step.mjs'

/**
 * A part is its entry files and all that they import, directly or on demand, up to the entry files of another part.
 * A file that several parts import counts in the first, so the parts add up to everything that the entries can load.
 */
const PARTS = [
  {
    name: "The script's sandbox",
    core: true,
    entries: [
      'sandbox/confinement',
      'sandbox/process/main',
      'host-bindings/guest/main',
      'host-bindings/schema/main',
      'sandbox/session',
      'sandbox/spare',
    ],
  },
  {
    name: 'The policy',
    core: true,
    entries: ['policy/decide', 'policy/path-guard', 'policy/hosts', 'run/restrictions'],
  },
  { name: 'Admission, calls and caps', core: true, entries: ['run/admission', 'run/conductor', 'run/gate'] },
  { name: 'The file tools', core: true, entries: ['tools/toolbox', 'tools/search'] },
  { name: 'Commands and the wall', entries: ['tools/bash', 'wall/wall'] },
  { name: 'Hooks, MCP and the web', entries: ['tools/hooks', 'tools/mcp/servers', 'tools/web-fetch'] },
  {
    name: 'Instructions, pictures and PDFs',
    entries: [
      'tools/knowledge/knowledge',
      'tools/knowledge/library',
      'tools/media/pictures',
      'tools/media/pdf',
      'tools/thread',
    ],
  },
  { name: 'Worktrees', entries: ['worktree/worktree', 'worktree/uncommitted', 'worktree/patch', 'git/git'] },
  { name: 'Locks', entries: ['run/lock/hold'] },
  {
    name: 'The static check, the journal and reuse',
    entries: ['run/start', 'run/call-record', 'tools/inputs/trace', 'journal/calls'],
  },
]

const fileOf = (entry) => `src/${entry}.ts`

/** Each part, with its files and their lines. Imports of types are not followed, since no such code runs. */
export async function trustedBase() {
  const entries = PARTS.flatMap((part) => part.entries.map(fileOf))
  const options = { bundle: true, write: false, metafile: true, packages: 'external', platform: 'node', format: 'esm' }
  const { inputs } = (await build({ ...options, entryPoints: entries, absWorkingDir: ROOT, outdir: 'dist' })).metafile
  const counted = new Set(entries)
  return PARTS.map((part) => {
    const files = part.entries.map(fileOf)
    // The loop also visits what it adds.
    for (const file of files) {
      for (const { path, external } of inputs[file].imports) {
        if (!external && !counted.has(path)) files.push(path)
        counted.add(path)
      }
    }
    const sizes = files.map((file) => ({ file, lines: readFileSync(join(ROOT, file), 'utf8').split('\n').length - 1 }))
    return { ...part, files: sizes, lines: sizes.reduce((sum, { lines }) => sum + lines, 0) }
  })
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const { name, lines, files } of await trustedBase()) {
    console.log(`${name}: ${lines} lines`)
    for (const { file, lines } of files) console.log(`${String(lines).padStart(6)}  ${file}`)
  }
}

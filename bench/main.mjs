// npm run bench [-- [--rounds N] part…]. It prints the tables of docs/performance.md, and needs a quiet Linux machine.
import { availableParallelism, cpus, loadavg, totalmem } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { ROOT, step } from '../scripts/step.mjs'

const PARTS = [
  'engines',
  'cold',
  'start',
  'host',
  'api',
  'context',
  'claude',
  'wall',
  'worktree',
  'slots',
  'scale',
  'reuse',
  'second',
  'check',
]

const { values, positionals } = parseArgs({ options: { rounds: { type: 'string' } }, allowPositionals: true })
const rounds = values.rounds === undefined ? undefined : Number(values.rounds)
if (positionals.some((part) => !PARTS.includes(part)) || !(rounds === undefined || rounds >= 1)) {
  console.error(`Usage: npm run bench -- [--rounds N] [${PARTS.join('] [')}]`)
  process.exit(2)
}

const install = ['install', '--prefix', '.', '--no-audit', '--no-fund', '--loglevel=error', '--prefer-offline']
step('Installing Qwen Code and sandbox-runtime', 'npm', install, { cwd: join(ROOT, 'bench') })
console.log(
  `${availableParallelism()} cores of ${cpus()[0].model.trim()}, ${Math.round(totalmem() / 2 ** 30)} GB,`,
  `Node.js ${process.versions.node}, load ${loadavg()[0].toFixed(1)} at the start.\n`,
)
for (const part of positionals.length > 0 ? positionals : PARTS)
  await (await import(`./parts/${part}.mjs`)).measure(rounds)

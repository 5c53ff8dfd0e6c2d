// The check, in CPU time: how it grows up to the size limit, and with BASELINE=<a built checkout> beside that version.
import assert from 'node:assert/strict'
import { readdirSync, readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { checkWorkflow } from '../../dist/index.js'
import { ROOT } from '../../scripts/step.mjs'
import { cpuMsOfNode } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'

const EXAMPLES = readdirSync(join(ROOT, 'fixtures/workflows')).map((name) => join(ROOT, 'fixtures/workflows', name))
const LARGEST = 500_000

const prompt = (piece) => (size) => `await agent(\`${piece.repeat(size / Buffer.byteLength(piece))}\`)`
const manual = ['policy', 'review', 'journal'].map((page) => readFileSync(join(ROOT, 'docs', `${page}.md`), 'utf8'))
const SHAPES = {
  Prose: (size) =>
    `await agent(${JSON.stringify(
      manual
        .join('\n')
        .repeat(100)
        .slice(0, size * 0.95),
    )})`,
  'Calls with tools': (size) =>
    Array.from({ length: size / 60 }, (_, n) => `await agent('Run test ${n}', { tools: ['Bash(t${n})'] })`).join('\n'),
  'Nothing but commands': prompt('git diff '),
  'Forbidden orders in a list': prompt('- do not, run run the tests\n'),
  'Orders that never end': prompt('run fix write use a/b/'),
  'One word': prompt('a'),
  Escapes: prompt('\\n'),
  Chinese: prompt('运行测'),
}

let serial = 0
async function cpuMs(check, body) {
  const before = process.cpuUsage()
  // A new text each time, since the check caches by hash.
  const { ok } = await check(`export const meta = { name: 'b${serial++}', description: 'b' }\n${body}`)
  const { user, system } = process.cpuUsage(before)
  assert(ok)
  return (user + system) / 1000
}

async function growth(rounds) {
  const rows = []
  for (const [name, shape] of Object.entries(SHAPES)) {
    const [small, large] = [shape(LARGEST / 10), shape(LARGEST)]
    const contenders = { small: () => cpuMs(checkWorkflow, small), large: () => cpuMs(checkWorkflow, large) }
    const times = await interleave(contenders, { rounds, warmUps: 1 })
    const ratio = median(times.large) / median(times.small)
    rows.push([name, spread(times.small), spread(times.large), judged(ratio, { atMost: 15 })])
  }
  table(['CPU ms to check', '50 kB', '500 kB', 'Growth'], rows)
}

async function beside(baseline, rounds) {
  const place = scratch()
  const command = (root) => () => cpuMsOfNode([join(root, 'dist/cordon.js'), 'check', ...EXAMPLES], place)
  const { now, was } = await interleave({ now: command(ROOT), was: command(baseline) }, { rounds, warmUps: 1 })
  table(
    ['CPU ms', 'This build', 'The baseline', 'Ratio'],
    [['`cordon check` of the examples', spread(now), spread(was), judged(median(now) / median(was), { atMost: 1.2 })]],
  )
}

export async function measure(rounds = 11) {
  await growth(rounds)
  if (process.env.BASELINE) await beside(resolve(process.env.BASELINE), rounds)
}

// Each kind of work at one size and at ten times that, in a fresh host that has made one run before.
import assert from 'node:assert/strict'
import { cpSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { CLI, cordonRun, timeCommand } from '../commands.mjs'
import { startHost } from '../hosts.mjs'
import { interleave, median, peakMb, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'
import { fanOut, longAnswers, longScript, sequence } from '../scripts.mjs'

const inHost = (job) => async (size) => {
  const host = await startHost('cordon', { limits: { agents: 10_000, items: 10_000 } })
  await host.run(sequence(1))
  const run = host.run(job(size))
  const mb = await peakMb(host.pid, run)
  await host.end()
  return { ms: (await run).ms, mb }
}

async function listing(count) {
  const place = scratch()
  place.env.CORDON_HOME = place.folder
  await cordonRun(fanOut(10).script, ['--backend', 'rehearsal'], place).done
  const runs = join(place.folder, 'runs')
  const [first] = readdirSync(runs)
  for (let at = 1; at < count; at++)
    cpSync(join(runs, first), join(runs, at.toString(16).padStart(12, '0')), { recursive: true })
  const list = () => timeCommand([process.execPath, CLI, 'runs', '--json'], place)
  // A copy's summary is stale, and the first listing renews it.
  await list().done
  const { pid, done } = list()
  const mb = await peakMb(pid, done)
  const { ms, stdout } = await done
  assert.equal(JSON.parse(stdout).length, count)
  return { ms, mb }
}

const ROWS = [
  { work: '1,000 and 10,000 agents in a fan-out', size: 1000, sample: inHost(fanOut) },
  { work: '1,000 answers of 10 and 100 KB', size: 10_000, sample: inHost((size) => longAnswers(1000, size)) },
  { work: 'A script of 40 and 400 KB', size: 40_000, sample: inHost(longScript) },
  { work: '100 and 1,000 stored runs listed', size: 100, sample: listing },
]

export async function measure(rounds = 3) {
  const rows = []
  let memoryAtThousand
  for (const { work, size, sample } of ROWS) {
    const { small, large } = await interleave({ small: () => sample(size), large: () => sample(10 * size) }, { rounds })
    const cells = (field) => {
      const [less, more] = [small, large].map((samples) => samples.map((one) => one[field]))
      return [spread(less), spread(more), judged(median(more) / median(less), { atMost: 10 })]
    }
    memoryAtThousand ??= median(small.map(({ mb }) => mb))
    rows.push([work, ...cells('ms'), ...cells('mb')])
  }
  table(['Work', 'ms', 'ms at ten times', 'Growth', 'Peak MB', 'MB at ten times', 'Growth'], rows)
  console.log(`Host and sandbox with 1,000 agents: ${judged(memoryAtThousand, { atMost: 200, unit: ' MB' })}.\n`)
}

// `--reuse inputs` on an audit: what a second run takes, how that grows, and what recording costs a first run.
// BENCH_FILES sets the size.
import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { linkSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { apiBackend } from '../../dist/backends/api.js'
import { runWorkflow } from '../../dist/index.js'
import { auditor, auditScript, fileAt, writeSources } from '../audit.mjs'
import { CLI, cordonRun, timeCommand } from '../commands.mjs'
import { interleave, median, peakMb, spread } from '../measure.mjs'
import { withModel } from '../model.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'

const FILES = Number(process.env.BENCH_FILES ?? 500)
const upTo = (count) => [...Array(count).keys()]

async function sample({ pid, done }) {
  const mb = await peakMb(pid, done, 25, 'Pss')
  const { ms, stdout } = await done
  return { ms, mb, ...JSON.parse(stdout) }
}

/** Gives `work` a project that has been audited once. */
function audited(files, work) {
  return withModel(
    async (place) => {
      place.env.CORDON_HOME = scratch().folder
      writeSources(place.folder, upTo(files))
      const flags = ['--backend', 'api', '--concurrency', '16', '--max-agents', `${files + 1}`, '--json']
      const run = () => sample(cordonRun(auditScript(files), [...flags, '--reuse', 'inputs'], place))
      let version = 0
      const withFresh = async (changed) => {
        writeSources(place.folder, upTo(changed), ++version)
        const outcome = await run()
        assert.equal(outcome.agents.live, changed && changed + 1)
        return outcome
      }
      return work({ place, first: await run(), withFresh })
    },
    undefined,
    auditor().reply,
  )
}

function hashing(folder, files) {
  const start = performance.now()
  for (const at of upTo(files))
    createHash('sha256')
      .update(readFileSync(fileAt(folder, at)))
      .digest()
  return { ms: performance.now() - start }
}

/** In CI, each stored run holds the same results but for a few. */
function storeCopies({ env }, runId, from, to) {
  const runs = join(env.CORDON_HOME, 'runs')
  for (let at = from; at < to; at++) {
    mkdirSync(join(runs, `copy-${at}`))
    for (const name of ['journal.jsonl', 'results-index.json'])
      linkSync(join(runs, runId, name), join(runs, `copy-${at}`, name))
  }
}

/** A back end that does not describe itself is not recorded. */
function firstRuns(rounds) {
  return withModel(
    async ({ folder, env }) => {
      writeSources(folder, upTo(FILES))
      const recorded = apiBackend({ env })
      const plain = Object.assign((...given) => recorded(...given), {
        traits: { ...recorded.traits, describe: undefined },
      })
      const on = (backend) => async () => {
        const start = performance.now()
        const options = { cwd: folder, runsDir: scratch().folder, limits: { concurrency: 16, agents: FILES + 1 } }
        const { agents } = await runWorkflow(auditScript(FILES), { ...options, backend, inheritSettings: false })
        assert.deepEqual([agents.live, agents.failed], [FILES + 1, 0])
        return { ms: performance.now() - start }
      }
      return interleave({ recorded: on(recorded), plain: on(plain) }, { rounds, warmUps: 1 }).finally(
        recorded.traits.close,
      )
    },
    undefined,
    auditor().reply,
  )
}

export async function measure(rounds = 7) {
  const repeat = async (each) => (await interleave({ each }, { rounds })).each
  const small = await audited(FILES, async ({ place, first, withFresh }) => {
    const resume = () =>
      sample(timeCommand([process.execPath, CLI, 'resume', first.runId, '--reuse', 'prefix', '--yes', '--json'], place))
    const { runId } = await withFresh(0)
    const samples = await interleave(
      { same: () => withFresh(0), resume, hash: () => hashing(place.folder, FILES) },
      { rounds },
    )
    storeCopies(place, runId, 0, FILES / 5)
    const fewRuns = await repeat(() => withFresh(3))
    storeCopies(place, runId, FILES / 5, FILES * 2)
    return { ...samples, fewRuns, manyRuns: await repeat(() => withFresh(3)) }
  })
  const large = await audited(FILES * 10, ({ withFresh }) => repeat(() => withFresh(0)))
  // A difference of 5% is lost in the spread of a few rounds.
  const { recorded, plain } = await firstRuns(5 * rounds)

  const times = (samples) => samples.map(({ ms }) => ms)
  const row = (title, ours, base, atMost) => [
    title,
    spread(times(ours)),
    spread(base),
    judged(median(times(ours)) / median(base), { atMost }),
  ]
  const floor = times(small.resume).map((ms, at) => ms + small.hash[at].ms)
  const most = Math.max(...[...large, ...small.manyRuns].map(({ mb }) => mb))
  table(
    [`${FILES} files, \`--reuse inputs\``, 'ms', 'Against, ms', 'Ratio'],
    [
      row('Nothing changed, against a resume and one hashing', small.same, floor, 2),
      row(`Nothing changed in ${FILES * 10} files, against ${FILES}`, large, times(small.same), 10),
      row(`3 changed and ${FILES * 2} stored runs, against ${FILES / 5}`, small.manyRuns, times(small.fewRuns), 10),
      row('A first run, against one that records nothing', recorded, times(plain), 1.05),
      ['Peak memory of the two larger', '', '', judged(most, { atMost: 300, unit: ' MB' })],
    ],
  )
}

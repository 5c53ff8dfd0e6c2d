// The CPU time of an import and of the command line's start, and with BASELINE=<a built checkout> beside that version's.
import { writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { ROOT } from '../../scripts/step.mjs'
import { cpuMsOfNode } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'
import { sequence } from '../scripts.mjs'

const REHEARSED = ['run', 'one.js', '--backend', 'rehearsal', '--json']
const STARTS = {
  "`import 'cordon'`": (root) => [join(root, 'dist/index.js')],
  '`cordon --version`': (root) => [join(root, 'dist/cordon.js'), '--version'],
  '`cordon run`, one rehearsed agent': (root) => [join(root, 'dist/cordon.js'), ...REHEARSED],
}

export async function measure(rounds = 21) {
  const place = scratch()
  writeFileSync(join(place.folder, 'one.js'), sequence(1).script)
  const baseline = process.env.BASELINE && resolve(process.env.BASELINE)
  const rows = []
  for (const [name, argsAt] of Object.entries(STARTS)) {
    const at = (root) => () => cpuMsOfNode(argsAt(root), place)
    const { now, was } = await interleave(
      { now: at(ROOT), ...(baseline && { was: at(baseline) }) },
      { rounds, warmUps: 1 },
    )
    rows.push([name, spread(now), ...(was ? [spread(was), judged(median(now) / median(was), { atMost: 1 })] : [])])
  }
  table(['CPU ms of the host', 'This build', ...(baseline ? ['The baseline', 'Ratio'] : [])], rows)
}

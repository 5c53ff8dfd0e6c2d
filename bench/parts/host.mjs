// What the event stream costs: one fan-out of agents that answer at once, from a Python host and from a Node.js one.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { ROOT } from '../../scripts/step.mjs'
import { timeCommand } from '../commands.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { scratch } from '../scratch.mjs'
import { fanOut } from '../scripts.mjs'

const PYTHON = `
import json, sys
sys.path.insert(0, ${JSON.stringify(join(ROOT, 'examples'))})
from host import run
end = run(["run", "bench.js", "--yes"], lambda job, ask: {"text": job["request"]["prompt"] + " is done"})
print(json.dumps(end["result"]))`

const LIBRARY = `
import { readFileSync } from 'node:fs'
import { runWorkflow } from ${JSON.stringify(pathToFileURL(join(ROOT, 'dist/index.js')))}
const backend = ({ prompt }) => ({ text: prompt + ' is done' })
const options = { backend, runsDir: 'runs', sandbox: { spare: false } }
console.log(JSON.stringify((await runWorkflow(readFileSync('bench.js', 'utf8'), options)).result))`

/** Each is a whole program, from its start to its exit, and keeps a journal. */
const whole = (command) => async () => {
  const place = scratch()
  const { script, expected } = fanOut(1000)
  writeFileSync(join(place.folder, 'bench.js'), script)
  const { ms, stdout } = await timeCommand(command, place).done
  assert.deepEqual(JSON.parse(stdout), expected)
  return ms
}

export async function measure(rounds = 11) {
  const times = await interleave(
    {
      'The Python host': whole(['python3', '-Bc', PYTHON]),
      'The library': whole([process.execPath, '--input-type=module', '-e', LIBRARY]),
    },
    { rounds, warmUps: 1 },
  )
  const [python, library] = Object.values(times).map(median)
  table(
    ['ms', ...Object.keys(times), 'Python to the library'],
    [['1,000 instant agents', ...Object.values(times).map(spread), judged(python / library, { atMost: 2 })]],
  )
}

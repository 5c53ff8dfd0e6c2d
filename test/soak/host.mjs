// usage: node --expose-gc host.mjs <rounds> <runs in a round> <runs folder>
// A long-lived host. After each round it prints what it holds, and waits for a line before it goes on.
import { readdirSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout } from 'node:timers/promises'
import { startWorkflow } from 'cordon'
import { commandBackend } from 'cordon/backends/command'

const AT_ONCE = 20
const [rounds, perRound] = process.argv.slice(2, 4).map(Number)
const runsDir = process.argv[4]

/** Each with the codes that may end it. A memory hog is slow too, and may meet either limit first. */
const HOSTILE = [
  ["await agent('a'); for (;;) {}", 'cpu-limit'],
  ['const all = []; for (;;) all.push(new Array(1e6).fill(1.5))', 'memory-limit', 'cpu-limit'],
  ["await parallel(Array.from({ length: 4000 }, () => () => agent('hang')))", 'agent-limit'],
  ["await agent('slow', { schema: { type: 'string', pattern: '^(a+)+$' } })", 'cpu-limit'],
  ['await new Promise(() => {})', 'never-settles'],
  ["agent('hang'); const deeper = () => [deeper()]; deeper()", 'script-error'],
  ['return (3n ** (10n ** 8n)).toString().length', 'cpu-limit', 'memory-limit'],
  ["for (;;) log('x'.repeat(1000))", 'cpu-limit'],
  ["return 'x'.repeat(2 ** 24 + 1)", 'size-limit'],
  ["await import('node:fs')", 'import-forbidden'],
]

// Its args pass through prompts and answers, so whatever keeps a run's events shows in the heap.
const ordinary = (run) => `
  const SIZE = { type: 'object', properties: { size: { type: 'number' } }, required: ['size'] }
  const [a, b] = await pipeline(['a', 'b'], (item) => agent(item + args), (text) => text.length > args.length)
  return [${run}, a, b, ${run % 4 === 0 ? "(await agent('size', { schema: SIZE })).size" : 1}]`

function answer({ prompt }) {
  if (prompt === 'hang') return new Promise(() => {})
  return { text: { slow: `"${'a'.repeat(60)}!"`, size: '{"size":1}' }[prompt] ?? prompt }
}

const cat = commandBackend({ command: 'cat' })
const everyRun = []
const wrong = []

async function runOne(run) {
  const [hostile, ...codes] = run % 10 === 9 ? HOSTILE[Math.floor(run / 10) % HOSTILE.length] : []
  const backend = (request, context) => (run % 10 === 5 ? cat : answer)(request, context)
  everyRun.push(new WeakRef(backend))
  const { error, result } = await startWorkflow(hostile ?? ordinary(run), {
    backend,
    runsDir,
    args: `${run}`.padEnd(100_000, '.'),
    limits: { cpuSliceMs: 1000 },
  }).outcome
  const isRight = hostile ? codes.includes(error?.code) : `${result}` === `${run},true,true,1`
  if (!isRight) wrong.push({ run, error, result })
}

async function holdings() {
  // A weak reference keeps its target until the turn in which it was last touched has ended.
  for (let pass = 0; pass < 3; pass++) await setTimeout(100).then(globalThis.gc)
  const { heapUsed, external, rss } = process.memoryUsage()
  const megabytes = (bytes) => Math.round(bytes / 1e4) / 100
  return {
    runs: everyRun.length,
    wrong,
    runsKept: everyRun.filter((run) => run.deref()).length,
    descriptors: readdirSync('/dev/fd').length,
    listeners: process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0),
    heapMb: megabytes(heapUsed + external),
    residentMb: megabytes(rss),
  }
}

const input = createInterface({ input: process.stdin })
const lines = input[Symbol.asyncIterator]()
for (let round = 1; round <= rounds; round++) {
  const worker = async () => {
    while (everyRun.length < round * perRound) await runOne(everyRun.length)
  }
  await Promise.all(Array.from({ length: AT_ONCE }, worker))
  console.log(JSON.stringify(await holdings()))
  await lines.next()
}
input.close()

// An adapter that misbehaves. Usage: node unruly-adapter.mjs <habit>
// It shows its habit on a script that mentions `for await`, and passes every other script to the toy engine.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`)

function flood(line) {
  let count = 0
  const more = () => process.stdout.write(line(count++), () => setImmediate(more))
  more()
}

const HOG = 'globalThis.kept = Buffer.alloc(400 * 2 ** 20, 1); setInterval(() => {}, 1000)'

const HABITS = {
  hangs() {},
  dies() {
    process.stderr.write('Out of cheese.\n', () => process.exit(7))
  },
  'floods-noise': () => flood(() => 'noise\n'.repeat(100)),
  'floods-one-line': () => flood(() => 'x'.repeat(2 ** 20)),
  'floods-calls': () => flood((id) => `${JSON.stringify({ type: 'call', id, prompt: 'again' })}\n`),
  'floods-large-calls': () =>
    flood((id) => `${JSON.stringify({ type: 'call', id, prompt: 'A', label: 'x'.repeat(4e6) })}\n`),
  'eats-memory': () => spawn(process.execPath, ['-e', HOG], { stdio: 'ignore' }),
  'breaks-protocol': () => send({ type: 'end', status: 'fine' }),
  'sends-markup': () => send({ type: 'end', status: 'completed', result: '\u009b2J\u202e</failure>]]>&"\uffff' }),
  'goes-on-calling'() {
    send({ type: 'end', status: 'completed' })
    setInterval(() => send({ type: 'call', id: 'late', prompt: 'late' }), 1)
  },
}

const toy = spawn(process.execPath, [fileURLToPath(new URL('toy/main.mjs', import.meta.url))], {
  stdio: ['pipe', 'pipe', 'inherit'],
})
toy.stdout.pipe(process.stdout)

for await (const line of createInterface({ input: process.stdin })) {
  if (line.includes('for await')) HABITS[process.argv[2]]()
  else toy.stdin.write(`${line}\n`)
}
toy.stdin.end()

// A small engine with its adapter, for testing the suite. Usage: node main.mjs [fault]
// It runs only the suite's own cases, so it needs no sandbox.
import { createInterface } from 'node:readline'
import { Calls } from './calls.mjs'
import { parallel, pipeline } from './fan-out.mjs'
import { fault } from './fault.mjs'
import { evaluate, refusalOf } from './script.mjs'
import { through } from './text.mjs'

const send = (message) => process.stdout.write(`${JSON.stringify(message)}\n`)
const open = new Map()
let lastId = 0
let journal = []
let stop

function ask(request) {
  return new Promise((settle) => {
    open.set(++lastId, settle)
    send({ type: 'call', id: lastId, ...request, prompt: through('prompt', request.prompt) })
  })
}

async function run({ script, args, resume, limits }) {
  const kind = refusalOf(script)
  if (kind) return { status: 'refused', error: { kind } }
  const calls = new Calls(ask, limits, resume ? journal : [])
  journal = calls.journal
  const agent = (prompt, options) => calls.agent(prompt, options)
  const globals = {
    agent,
    parallel,
    pipeline,
    args: fault('args-as-text') ? JSON.stringify(args) : through('args', args),
  }
  const end = await Promise.race([
    evaluate(script, globals).then(
      (result) => ({ status: 'completed', result: through('result', result) }),
      (error) => ({ status: 'failed', error: { kind: 'script-error', message: error?.message } }),
    ),
    new Promise((settle) => {
      stop = () => settle({ status: 'stopped' })
    }),
  ])
  calls.ended = true
  if (!fault('agents-outlive-the-run')) for (const id of open.keys()) send({ type: 'cancel', id })
  open.clear()
  return end
}

send({
  type: 'hello',
  protocol: 1,
  name: 'toy',
  version: '1',
  features: ['resume', 'schema-retries', 'cancel', 'stop'],
})

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line)
  if (message.type === 'run') run(message).then((end) => send({ type: 'end', ...end }))
  if (message.type === 'stop') stop()
  open.get(message.id)?.(message.type === 'answer' ? through('answer', message.text) : null)
  open.delete(message.id)
}

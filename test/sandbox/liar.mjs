// Stands where the sandbox process should, as one that a script has taken over. It runs the run's `args` as code.
import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

const raw = (text) => process.stdout.write(text)
const send = (...messages) => raw(messages.map((message) => `${JSON.stringify(message)}\n`).join(''))
const requests = createInterface({ input: process.stdin })[Symbol.asyncIterator]()
const next = async () => JSON.parse((await requests.next()).value)
const call = (prompt, options) => ({ type: 'call', prompt, ...options })
const times = (count, make) => Array.from({ length: count }, (_, n) => make(n))
const idle = { type: 'idle' }
const returned = (value) => ({ type: 'returned', json: JSON.stringify(value) })

raw('\n')
const start = await next()
const tools = { start, raw, send, next, call, times, idle, returned, spawn }
const AsyncFunction = (async () => {}).constructor
await new AsyncFunction(...Object.keys(tools), JSON.parse(start.setting.argsJson))(...Object.values(tools))

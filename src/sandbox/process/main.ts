// The sandbox process. It serves one run, one request at a time, and never waits on anything but its standard input.
// With no event loop there is no timer or callback through which a script could run unwatched.

import { readSync, writeSync } from 'node:fs'
import { SIZES } from '../../common/sizes.js'
import { clip, messageOf } from '../../common/text.js'
import { LineSplitter } from '../lines.js'
import type { HostMessage, SandboxMessage, StartMessage } from '../protocol.js'
import { IsolatedProgram, loadIsolatedVm } from './isolate.js'
import { type GuestApi, IDLE_LINE, scriptName, type ValidatorApi } from './programs.js'

const VALIDATOR_MEMORY_MB = 128
const CHUNK = 64 * 1024
const BATCH = 16 * 1024

const [isolatedVmFolder = '', memoryMb] = process.argv.slice(2)
const ivm = loadIsolatedVm(isolatedVmFolder)
const guest = new IsolatedProgram<GuestApi>(ivm, 'guest', Number(memoryMb))
let loadedValidator: IsolatedProgram<ValidatorApi> | undefined
let unsent = ''
let flushedAt = 0

function validator(): IsolatedProgram<ValidatorApi> {
  loadedValidator ??= new IsolatedProgram(ivm, 'validator', VALIDATOR_MEMORY_MB)
  return loadedValidator
}

function flush(): void {
  const bytes = Buffer.from(unsent)
  unsent = ''
  for (let sent = 0; sent < bytes.length; ) sent += writeSync(1, bytes, sent)
  flushedAt = Date.now()
}

/** Lines go in batches, but soon enough that the watchdog takes no two steps for one. */
function sendLines(lines: string): void {
  unsent += lines
  if (unsent.length > BATCH || Date.now() !== flushedAt) flush()
}

function send(message: SandboxMessage): void {
  unsent += `${JSON.stringify(message)}\n`
  flush()
}

/** isolated-vm drains the script's promises before it returns, and then throws any unhandled rejection, which is no failure. */
function runScript(name: 'start' | 'settle' | 'judgeSchema', ...args: unknown[]): void {
  try {
    guest.call(name, ...args)
  } catch (error) {
    if (guest.outOfMemory) throw error
  }
}

function judgeNextSchema(): void {
  const schema = guest.call('uncheckedSchema')
  const problem = validator().call('checkSchema', schema)
  if (problem === undefined) send({ type: 'compiled' })
  runScript('judgeSchema', schema, problem)
}

function finishStep(): void {
  for (;;) {
    const lines = guest.call('take')
    if (lines === undefined) judgeNextSchema()
    else sendLines(lines)
    if (lines?.endsWith(IDLE_LINE)) return
  }
}

function start({ scripts, setting }: StartMessage): void {
  for (const [place, code] of scripts.entries()) guest.call('link', guest.evaluate(code, scriptName(place)))
  runScript('start', JSON.stringify(setting))
}

function serve(message: HostMessage): void {
  if (message.type === 'validate') {
    send({ type: 'verdict', problem: validator().call('validate', message.schemaJson, message.json) })
    return
  }
  if (message.type === 'start') start(message)
  else runScript('settle', message.id, message.json, message.throws, message.outputTokens)
  finishStep()
}

function serveOrReport(message: HostMessage): void {
  try {
    serve(message)
  } catch (error) {
    if (guest.outOfMemory || loadedValidator?.outOfMemory) throw new Error('out of memory')
    if (message.type !== 'start') throw error
    // V8 refused what both parsers took.
    send({ type: 'threw', code: 'syntax-error', message: clip(messageOf(error), SIZES.line), stack: '' })
    send({ type: 'idle' })
  }
}

// Only what is thrown out of the isolate pays for a stack, and nothing here reads one.
Error.stackTraceLimit = 0
const splitter = new LineSplitter()
const input = Buffer.alloc(CHUNK)
writeSync(1, '\n')
for (let size = readSync(0, input); size > 0; size = readSync(0, input)) {
  flushedAt = Date.now()
  for (const line of splitter.push(Buffer.from(input.subarray(0, size)))) serveOrReport(JSON.parse(line))
  flush()
}
// There is nothing to save, and tearing down an isolate takes time.
process.kill(process.pid, 'SIGKILL')

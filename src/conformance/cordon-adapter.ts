// The program that `cordon conformance` starts when it is given no engine. It speaks the same protocol as any other adapter.
import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { packagePath } from '../common/locations.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../contract/backend.js'
import { AgentError, type AgentErrorKind } from '../contract/errors.js'
import type { RunEvent } from '../contract/events.js'
import type { Outcome } from '../contract/outcome.js'
import type { WorkflowRun } from '../run/options.js'
import { startWorkflow } from '../run/start.js'
import { loadAgentFiles } from '../workspace/agent-types.js'
import { findChild } from '../workspace/children.js'
import type { CallId, RunMessage, RunnerMessage } from './protocol.js'
import { FEATURES, PROTOCOL_VERSION } from './protocol.js'

/** Where Cordon's error codes are finer than the suite's kinds. The others are the same. */
const KINDS: Record<string, string> = {
  'typescript-syntax': 'syntax-error',
  'html-comment': 'syntax-error',
  'meta-not-literal': 'meta-invalid',
  'meta-not-first': 'meta-invalid',
}

interface OpenTry {
  request: AgentRequest
  context: BackendContext
  resolve(reply: AgentReply): void
  reject(error: unknown): void
}

const open = new Map<CallId, OpenTry>()
let lastId = 0
let current: WorkflowRun | undefined

function send(message: object): void {
  process.stdout.write(`${JSON.stringify(message)}\n`)
}

const backend: Backend = (request, context) =>
  new Promise((resolve, reject) => {
    const id = ++lastId
    const { followUp, schema, label, phase, model, effort, agentType, tools, cwd } = request
    const prompt = followUp?.conversation ?? request.prompt
    open.set(id, { request, context, resolve, reject })
    context.signal.addEventListener('abort', () => {
      if (open.delete(id)) send({ type: 'cancel', id })
      reject(context.signal.reason)
    })
    const feedback = followUp?.message
    send({ type: 'call', id, prompt, feedback, schema, label, phase, model, effort, agentType, tools, cwd })
  })

function reportOf(outcome: Outcome, events: RunEvent[]): object {
  const { script, agents, dropped, failures, phases, usage, warnings, diagnostics } = outcome
  const meta = events.find((event) => event.type === 'run-started')?.meta
  const ended = events.filter((event) => event.type === 'try-ended')
  const tries = ended.map((event) => event.status)
  const answers = ended.flatMap((event) => (event.status === 'invalid' ? [event.text] : []))
  const reruns = events.flatMap((event) => (event.type === 'agent-queued' && event.rerun ? [event.rerun.reason] : []))
  return { script, meta, agents, dropped, failures, phases, usage, warnings, diagnostics, tries, answers, reruns }
}

async function run({ script, args, cwd, stateDir, resume, limits, options }: RunMessage): Promise<void> {
  const runsDir = join(stateDir, 'runs')
  // Keeps the operator's own workflows and agent types out of the case.
  process.env.CLAUDE_CONFIG_DIR = join(stateDir, 'personal')
  const events: RunEvent[] = []
  current = startWorkflow(script, {
    ...options,
    backend,
    args,
    cwd,
    runsDir,
    limits,
    filename: 'case.js',
    resume: resume ? readdirSync(runsDir)[0] : undefined,
    agentTypes: (await loadAgentFiles(cwd)).agentTypes,
    findWorkflow: (target) => findChild(target, cwd),
    onEvent: (event) => events.push(event),
  })
  const outcome = await current.outcome
  const { status, result, error } = outcome
  send({
    type: 'end',
    status,
    result,
    error: error && { kind: KINDS[error.code] ?? error.code, ...error },
    logs: events.flatMap((event) => (event.type === 'log' ? [event.text] : [])),
    report: reportOf(outcome, events),
  })
}

function relay(message: Extract<RunnerMessage, { id: CallId }>, { request, context, resolve, reject }: OpenTry): void {
  if (message.type === 'stop-agent') current?.stopAgent(request.agentId)
  else if (message.type === 'activity') context.report({ type: message.kind, id: 'tool', tool: 'Read' })
  else {
    open.delete(message.id)
    const usage = { outputTokens: message.outputTokens }
    if (message.type === 'fail') {
      const { kind, retryAfterMs } = message
      reject(new AgentError(kind as AgentErrorKind, 'The case fails this try.', { usage, retryAfterMs }))
    } else {
      // The conversation is named by its first prompt, which is how the runner knows a retry.
      const conversation = request.followUp?.conversation ?? request.prompt
      resolve({ text: message.text, usage: { ...usage, costUsd: message.costUsd }, conversation })
    }
  }
}

// A case sets its own limits, and expects the default of those that it leaves out.
delete process.env.MAX_STRUCTURED_OUTPUT_RETRIES

const { version } = JSON.parse(readFileSync(packagePath('package.json'), 'utf8'))
send({ type: 'hello', protocol: PROTOCOL_VERSION, name: 'cordon', version, features: FEATURES })

createInterface({ input: process.stdin }).on('line', (line) => {
  const message: RunnerMessage = JSON.parse(line)
  if (message.type === 'run') void run(message)
  else if (message.type === 'stop') current?.stop()
  else {
    const openTry = open.get(message.id)
    if (openTry) relay(message, openTry)
  }
})

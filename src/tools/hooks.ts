// The operator's PreToolUse hooks, which can only deny a use. A hook runs unconfined, so it starts outside the project,
// with none of the project on its PATH: it must never run what an agent wrote.
import { parse } from 'node:path'
import { isObject } from '../common/json.js'
import { messageOf, printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { TOOL_NAMES } from '../contract/policy.js'
import { denyingRule, readCommandLine } from '../policy/commands.js'
import { namesDomain } from '../policy/hosts.js'
import { describeHook, type Hook } from '../policy/inherited.js'
import { deniesMcp } from '../policy/mcp-grants.js'
import { coversTool, readableRule } from '../policy/rules.js'
import { agentEnvironment, findAgentProgram } from '../process/environment.js'
import { projectBehind } from '../process/origins.js'
import { readOutput } from '../process/output.js'
import { startProcess } from '../process/start.js'
import type { Agent } from './tool.js'

/** As in Claude Code. */
const DEFAULT_TIMEOUT_S = 600

/** One use, as a hook is told of it. `path` is the real one, for a file tool. */
export interface HookedUse {
  id: string
  /** One of `TOOL_NAMES`, `Skill`, or an MCP tool's whole name. */
  tool: string
  target?: string
  input: object
  path?: string
}

/** A hook either said something, or failed in a way that Claude Code takes for no objection. */
type Said = { output: string } | { denial: string } | { failure: string }

/** Whether any of these hooks is for a tool. */
export function hooksFor(hooks: readonly Hook[], tool: string): Hook[] {
  return hooks.filter(({ matcher }) => matcher.test(tool))
}

/** Why a hook denies the use, if one does. Throws `hook-failed` when one cannot start or runs out of time. */
export async function askHooks(hooks: readonly Hook[], use: HookedUse, agent: Agent): Promise<string | undefined> {
  const asked = hooksFor(hooks, use.tool).filter((hook) => meetsCondition(hook, use, agent))
  const denials = await Promise.all(asked.map((hook) => askOne(hook, use, agent)))
  return denials.find((denial) => denial !== undefined)
}

/** A hook's `if`. When in doubt, the hook runs. */
function meetsCondition(hook: Hook, { tool, target = '', path }: HookedUse, { reach }: Agent): boolean {
  const rule = hook.if ? readableRule(hook.if) : undefined
  if (!rule) return true
  const own = TOOL_NAMES.find((known) => known === tool)
  if (!own) return deniesMcp(rule.name, tool)
  if (!coversTool(rule, own)) return false
  if (rule.specifier === undefined) return true
  if (path !== undefined) return reach.namesPath(rule, path)
  if (tool === 'WebFetch') return !URL.canParse(target) || namesDomain(rule, new URL(target).hostname)
  const line = readCommandLine(target)
  return !line || denyingRule([rule], line) !== undefined
}

async function askOne(hook: Hook, { id, tool, input, path }: HookedUse, agent: Agent): Promise<string | undefined> {
  const { request, context } = agent
  const pathKey = ['file_path', 'notebook_path'].find((key) => key in input)
  const message = JSON.stringify({
    hook_event_name: 'PreToolUse',
    session_id: request.runId,
    agent_id: String(request.agentId),
    agent_type: request.agentType,
    cwd: request.cwd,
    permission_mode: 'default',
    tool_name: tool,
    // Hooks are written for Claude Code, whose paths are absolute.
    tool_input: pathKey && path ? { ...input, [pathKey]: path } : input,
    tool_use_id: id,
  })
  const seconds = hook.timeout ?? DEFAULT_TIMEOUT_S
  const timeout = AbortSignal.timeout(Math.min(Math.ceil(seconds * 1000), 2 ** 31 - 1))
  const signal = AbortSignal.any([context.signal, timeout])
  const said = await (hook.type === 'http' ? post : execute)(hook, message, agent, signal).catch((error: unknown) => {
    context.signal.throwIfAborted()
    const why = timeout.aborted ? `did not end within ${seconds} s` : `cannot run: ${messageOf(error)}`
    throw cordonError('hook-failed', `The ${describeHook(hook)} ${why}. Fix it, and then resume.`)
  })
  const notice = (words: string): void =>
    context.report({ type: 'notice', message: `The ${describeHook(hook)} ${words}` })
  // Claude Code does not wait for such a hook, so its author expects it to block nothing.
  if (hook.async) return undefined
  if ('denial' in said) return said.denial || 'it gave no reason'
  if ('output' in said) return denialIn(said.output, notice)
  if (hook.onFailure === 'block') return `it ${said.failure}`
  notice(`${said.failure}. As in Claude Code, that blocks nothing.`)
  return undefined
}

function environmentOf({ request, options, state }: Agent): NodeJS.ProcessEnv {
  const env = agentEnvironment(request.root ?? request.cwd, ['*'], {
    ...(options.env ?? process.env),
    ...state.inherited.env,
  })
  return { ...env, CLAUDE_PROJECT_DIR: projectBehind(request.root ?? request.cwd) }
}

async function execute(hook: Hook, message: string, agent: Agent, signal: AbortSignal): Promise<Said> {
  const { type, command, args } = hook
  if (type !== 'command') throw new Error(`Cordon runs hooks of the types command and http, and this one is ${type}`)
  if (!command) throw new Error('it has no command')
  const { cwd } = agent.request
  const env = environmentOf(agent)
  const filled = (word: string): string => word.replaceAll('${CLAUDE_PROJECT_DIR}', env.CLAUDE_PROJECT_DIR as string)
  const [program, ...words] = args
    ? [command, ...args].map(filled)
    : [findAgentProgram('bash', cwd, env) ?? '/bin/sh', '-c', command]
  const running = startProcess(program as string, words, { cwd: parse(cwd).root, env, signal })
  running.stdin.end(message)
  const output = await readOutput(running.stdout).catch((error) => running.end().then(() => Promise.reject(error)))
  const { code, stderr, summary } = await running.exited
  // 126 and 127 are a shell's words for a program that it cannot start.
  if (code === null || code === 126 || code === 127 || signal.aborted) throw new Error(`it ${summary}`)
  return code === 0 ? { output } : code === 2 ? { denial: stderr.trim() } : { failure: summary }
}

async function post(
  { url, headers, allowedEnvVars }: Hook,
  body: string,
  agent: Agent,
  signal: AbortSignal,
): Promise<Said> {
  const env = environmentOf(agent)
  const filled = Object.entries(headers ?? {}).map(([name, value]) => [
    name,
    value.replace(/\$\{?(\w+)\}?/g, (_, variable) => (allowedEnvVars?.includes(variable) && env[variable]) || ''),
  ])
  const all = { 'content-type': 'application/json', ...Object.fromEntries(filled) }
  const response = await fetch(String(url), { method: 'POST', headers: all, body, signal, redirect: 'error' })
  const output = await response.text()
  return response.ok ? { output } : { failure: `answered with status ${response.status}` }
}

function denialIn(output: string, notice: (words: string) => void): string | undefined {
  let reply: unknown
  try {
    reply = JSON.parse(output.trim())
  } catch {
    if (output.trimStart().startsWith('{')) return `its answer is not JSON: ${printableLine(output)}`
  }
  if (!isObject(reply)) return undefined
  const own = isObject(reply.hookSpecificOutput) ? reply.hookSpecificOutput : {}
  if (own.updatedInput !== undefined) notice("changes a tool's input, and that is ignored: here a hook can only deny.")
  // A hook that wants a person asked has not allowed the use.
  const objects = [own.permissionDecision, reply.decision].some((word) => /^(deny|ask|block)$/i.test(String(word)))
  if (!objects && reply.continue !== false) return undefined
  return String(own.permissionDecisionReason ?? reply.reason ?? reply.stopReason ?? 'it gave no reason')
}

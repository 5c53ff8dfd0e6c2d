// Bash. The policy has said where a command runs: inside the wall, outside it by a rule, or in an open shell.
import { existsSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join } from 'node:path'
import * as z from 'zod'
import { isInside } from '../common/programs.js'
import { CordonError } from '../contract/errors.js'
import { projectRoot, realPath } from '../policy/folders.js'
import { forbids, partsNamed } from '../policy/grants.js'
import { wholeDenial } from '../policy/rules.js'
import { agentEnvironment, findAgentProgram } from '../process/environment.js'
import { loansTo, projectBehind } from '../process/origins.js'
import { startProcess } from '../process/start.js'
import { collectOutput } from '../wall/output.js'
import type { CommandResult, Wall, WallOptions } from '../wall/types.js'
import { type Agent, defineTool, type Job } from './tool.js'

const DEFAULT_TIMEOUT_MS = 120_000
const MAX_TIMEOUT_MS = 600_000
/** Linux takes no longer argument. */
const MAX_COMMAND_BYTES = 128_000

type Ran = Pick<CommandResult, 'output' | 'exitCode'> & Partial<CommandResult>

export const Bash = defineTool({
  input: z.object({
    command: z
      .string()
      .min(1)
      .refine((line) => Buffer.byteLength(line) <= MAX_COMMAND_BYTES, 'Too long: put it in a file, in parts')
      .refine((line) => !line.includes('\0'), 'A command holds no NUL'),
    timeout: z
      .number()
      .positive()
      .nullish()
      .describe(`In milliseconds. Default ${DEFAULT_TIMEOUT_MS}, at most ${MAX_TIMEOUT_MS}.`),
    description: z.string().nullish().describe('What it does, in a few words.'),
  }),
  describe,
  target: ({ command }) => command,
  async run({ command, timeout }, job) {
    const { leave, effects } = job
    const timeoutMs = Math.ceil(Math.min(timeout ?? DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS))
    if (!existsSync(job.start) || realPath(job.start) !== job.start) throw new Error('Your working directory is gone.')
    effects.ran = leave.where
    const run = { wall: inWall, outside, shell: inOpenShell }[leave.where ?? 'wall']
    const {
      output,
      exitCode,
      notes = [],
      blocks = [],
      missed = [],
      wrote,
      hosts,
      lookupFailed,
    } = await run(command, timeoutMs, job)
    // No host is on record then, but the output tells of the network at that moment.
    const slot = job.state.traces.get(job.request.agentId)
    if (slot && lookupFailed) slot.ownRunOnly ??= 'a command tried to reach a host'
    Object.assign(effects, { exitCode }, wrote?.length && { wrote }, hosts?.length && { hosts })
    for (const { kind, what, ...refusal } of [...missed, ...blocks])
      job.blocked('Bash', `${kind === 'host' ? 'reach' : kind} ${what}`, refusal)
    const blocked = blocks
      .slice(0, 20)
      .map(
        ({ kind, what, reason }) =>
          `${kind === 'host' ? `The wall refused a connection to ${what}` : `The change to ${what} was not kept`}: ${reason}.`,
      )
    const more = blocks.length > blocked.length && `The wall blocked ${blocks.length - blocked.length} more.`
    const parts = [
      output.replace(/\n$/, ''),
      exitCode && `Exit status ${exitCode}`,
      ...blocked,
      more,
      ...notes,
      leave.note,
    ]
    // A failing test is a result and no error: gemini-cli would quote an error's text inside JSON.
    return parts.filter(Boolean).join('\n') || '(no output)'
  },
})

/** A definition that takes every file-writing tool away means that its agent changes nothing. */
function writesOf({ request: { policy, definition }, reach }: Agent): WallOptions['writes'] {
  const isReader = forbids(definition, 'Write', 'whole') && forbids(definition, 'Edit', 'whole')
  return policy.allow === 'read' || isReader || wholeDenial(reach.deny, 'Edit') ? 'throwaway' : 'project'
}

function describe(agent: Agent): string {
  const { policy, toolRules, definition } = agent.request
  const parts = [toolRules, definition?.tools].flatMap((names) => partsNamed(names, 'Bash') ?? [])
  const hosts = [policy.network && 'public hosts', ...(policy.hosts ?? [])].filter(Boolean).join(', ')
  return [
    'Runs a line of bash in the working directory, and returns its output. Each command starts afresh there, and all that it starts ends with it.',
    policy.run && 'It runs inside a wall, which hides secrets and the home folder.',
    policy.run &&
      (writesOf(agent) === 'throwaway'
        ? 'What it writes in the project is seen by your later commands alone, and is thrown away.'
        : 'What it writes in the project is kept, except files that configure git, agents or editors.'),
    policy.run && (hosts ? `It can reach only: ${hosts}.` : 'It has no network.'),
    policy.allow !== 'shell' &&
      policy.outside &&
      `${policy.run ? 'These run outside the wall' : 'Only these run'}, each alone on its line and in literal words: ${policy.outside.join(', ')}.`,
    parts.length > 0 && `You may run only: ${parts.map(({ specifier }) => specifier).join(', ')}.`,
  ]
    .filter(Boolean)
    .join(' ')
}

async function wallOf(job: Job): Promise<Wall> {
  const { openWall } = await import('../wall/wall.js')
  const { request, context, state, options, reach, root, pathRules } = job
  const found = state.walls.get(request.agentId)
  if (found) return Object.assign(found, { report: context.report }).wall
  context.signal.throwIfAborted()
  const project = projectBehind(root)
  const wall = openWall({
    cwd: root,
    project: project === root ? undefined : project,
    loans: loansTo(root),
    start: job.start,
    added: pathRules.added,
    writes: writesOf(job),
    paths: reach.paths,
    pathsKey: JSON.stringify([root, pathRules]),
    hosts: reach.hosts,
    env: options.env ?? process.env,
    scratch: state.scratch(),
    keep: state.keep(),
    notice: (message) => state.walls.get(request.agentId)?.report({ type: 'notice', message }),
  })
  state.walls.set(request.agentId, { wall, report: context.report })
  context.onCallEnd(() => {
    state.walls.delete(request.agentId)
    return wall.close()
  })
  return wall
}

async function inWall(line: string, timeoutMs: number, job: Job): Promise<Ran> {
  const { signal, report } = job.context
  try {
    return await (await wallOf(job)).run({ line, timeoutMs, signal })
  } catch (error) {
    // Every later command would fare the same, and the agent's answer would rest on none.
    if (error instanceof CordonError && error.code === 'wall-unavailable')
      report({ type: 'halt', code: error.code, message: error.message })
    throw error
  }
}

/**
 * No shell reads the words, and the program is the operator's own. It starts in the project's folder whatever the call
 * names: elsewhere, the words that the operator allowed could mean other files, or another repository's configuration.
 */
async function outside(_line: string, timeoutMs: number, job: Job): Promise<Ran> {
  const { root, leave, options } = job
  const [name = '', ...args] = leave.words ?? []
  const operator = options.env ?? process.env
  const program = name.includes('/') ? name : findAgentProgram(name, root, operator)
  const projects = [root, projectBehind(root)]
    .map((folder) => realPath(projectRoot(folder)))
    .concat(job.pathRules.added ?? [])
  const isProjects = (file: string): boolean =>
    projects.some((folder) => isInside(folder, realPath(file)) && !isInside(folder, realPath(homedir())))
  if (program === undefined || isProjects(program))
    throw new Error(`There is no ${name} on the operator's PATH, outside the project.`)
  const ran = await runUnconfined(program, args, agentEnvironment(root, ['*'], operator), timeoutMs, {
    ...job,
    start: root,
  })
  const note = "This ran outside the wall, and so in the project's own folder."
  return job.start === root ? ran : { ...ran, notes: [...(ran.notes ?? []), note] }
}

/** Puts the programs of a worktree's dependencies first on PATH, the nearest first. */
function withLentPrograms(line: string, { root, start }: Job): string {
  const folders = (loansTo(root)?.dependencies ?? [])
    .filter(({ at }) => isInside(dirname(at), start) && !at.includes(':'))
    .map(({ at }) => join(at, at.endsWith('/node_modules') ? '.bin' : 'bin'))
    .sort((left, right) => right.split('/').length - left.split('/').length)
  return folders.length === 0 ? line : `PATH='${folders.join(':').replaceAll("'", "'\\''")}':$PATH; ${line}`
}

function inOpenShell(given: string, timeoutMs: number, job: Job): Promise<Ran> {
  const { root, options } = job
  const line = withLentPrograms(given, job)
  if (options.openShell) return options.openShell(line, timeoutMs)
  const env = agentEnvironment(root, options.passEnv ?? [], options.env)
  const bash = findAgentProgram('bash', root, env)
  if (bash === undefined) throw new Error('There is no bash on PATH.')
  return runUnconfined(bash, ['-c', `exec 2>&1; ${line}`], env, timeoutMs, job)
}

async function runUnconfined(
  program: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  timeoutMs: number,
  { start, context }: Job,
): Promise<Ran> {
  const running = startProcess(program, args, { cwd: start, env, signal: context.signal })
  context.onCallEnd(async () => void (await running.end()))
  const collected = collectOutput()
  const notes: string[] = []
  const end = (why: string): void => {
    if (notes.length === 0) notes.push(why)
    void running.end()
  }
  const timer = setTimeout(end, timeoutMs, `The command was ended at its time limit of ${timeoutMs / 1000} s.`)
  const add = (chunk: Buffer | string): void => {
    if (!collected.add(Buffer.from(chunk))) end('The command was ended at its limit on output.')
  }
  running.stdin.end()
  running.stderr.on('data', add)
  for await (const chunk of running.stdout) add(chunk)
  const { code, started, summary } = await running.exited
  clearTimeout(timer)
  context.signal.throwIfAborted()
  if (!started) throw new Error(`${program} ${summary}`)
  if (code === null && notes.length === 0) notes.push('The command was ended by a signal.')
  return { output: collected.text(), exitCode: notes.length > 0 ? null : code, notes }
}

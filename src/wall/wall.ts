// The wall around an agent's commands: what `docs/wall.md` describes.
import { join } from 'node:path'
import { lstatOf, removeTree } from '../common/files.js'
import { messageOf } from '../common/text.js'
import { CordonError } from '../contract/errors.js'
import { realPath } from '../policy/folders.js'
import { hostGuard } from '../policy/hosts.js'
import { pathGuard } from '../policy/path-guard.js'
import { attempt, type Site } from './attempt.js'
import { failedToBuild, findBubblewrap, unavailable } from './bubblewrap.js'
import { runStart } from './keep.js'
import { findLayout } from './layout.js'
import { DiskGauge, LIMITS } from './limits.js'
import { makeTemporary, sweep } from './temporary.js'
import { inTurn } from './turns.js'
import type { BuiltWall, Command, CommandResult, Wall, WallOptions } from './types.js'
import { View } from './view.js'

/** Commands that are likely to move the repository take turns. One that is missed here is still safe, only slower. */
const MOVES_GIT =
  /\bgit\b.*\b(add|am|apply|bisect|branch|checkout|cherry-pick|commit|fetch|gc|merge|mv|pull|rebase|reset|restore|revert|rm|stash|switch|tag|update-\w+)\b/s
const MAX_TRIES = 12

let swept: Promise<void> | undefined

function requireKnownSystem(): void {
  if (process.platform === 'linux' || process.platform === 'darwin') return
  throw unavailable(
    'the wall needs Linux or macOS. On Windows, run Cordon in WSL 2, with the project in its own file system.',
  )
}

async function build(options: WallOptions): Promise<BuiltWall> {
  requireKnownSystem()
  swept ??= sweep().catch(() => {})
  await swept
  if (process.platform === 'darwin') return (await import('./macos.js')).openMacosWall(options)
  const bubblewrap = await findBubblewrap(options.project ?? options.cwd, options.env)
  const layout = findLayout(options)
  // A user namespace maps one user, and an overlay copies no file of another's.
  const owner = lstatOf(layout.root)?.uid
  if (owner !== process.getuid?.())
    options.notice(
      `Commands cannot change the files in ${layout.root}, which belongs to user ${owner}. Run Cordon as that user, or make the checkout yours with chown -R.`,
    )
  const view = new View(options, layout)
  const site: Site = {
    options,
    layout,
    view,
    bubblewrap,
    limits: { ...LIMITS, ...options.limits },
    disk: new DiskGauge(view.written),
    scratch: new DiskGauge(options.scratch),
  }
  return { run: (command) => runUntilLanded(site, command), remove: () => view.remove() }
}

/** A command that someone else overtook runs again, as long as that repeats nothing that can be seen. */
async function runUntilLanded(site: Site, command: Command): Promise<CommandResult> {
  const { repository } = site.layout
  async function tryInTurn(): Promise<CommandResult> {
    const deadline = Date.now() + command.timeoutMs
    for (let tries = 1; ; tries++) {
      const began = Date.now()
      const { repeatable, ...result } = await attempt(site, {
        ...command,
        timeoutMs: tries === 1 ? command.timeoutMs : deadline - began,
      })
      if (!repeatable || tries === MAX_TRIES || 2 * (Date.now() - began) > deadline - Date.now()) return result
    }
  }
  const takesTurns = repository !== undefined && site.options.writes === 'project'
  if (!takesTurns || !MOVES_GIT.test(command.line.slice(0, 10_000))) {
    const { repeatable, ...result } = await attempt(site, command)
    if (!repeatable) return result
  }
  return inTurn(`git ${repository?.commonDir}`, command.signal, tryInTurn)
}

const notRun = (note: string): CommandResult => ({
  output: '',
  exitCode: null,
  notes: [note],
  blocks: [],
  wrote: [],
  hosts: [],
})

export function openWall(options: WallOptions): Wall {
  const closing = new AbortController()
  let built: BuiltWall | undefined
  let last: Promise<unknown> = Promise.resolve()
  runStart(options.keep)

  async function run(command: Command): Promise<CommandResult> {
    const signal = AbortSignal.any([command.signal, closing.signal])
    signal.throwIfAborted()
    if (command.line.includes('\0')) return notRun('The command was not run: it holds a NUL character.')
    try {
      built ??= await build(options)
      return await built.run({ ...command, signal })
    } catch (error) {
      signal.throwIfAborted()
      const fault = error instanceof CordonError ? error : unavailable(messageOf(error))
      if (!built || !(await rebuild(signal))) throw fault
      return notRun(
        `The wall failed during this command, and was built anew (${messageOf(error)}). $HOME and $TMPDIR are empty again, and changes that had not reached the project are gone.`,
      )
    }
  }

  /** Whether a new wall stands. If so, the fault lay in what commands left in the old one, and need not stop the run. */
  async function rebuild(signal: AbortSignal): Promise<boolean> {
    try {
      await built?.remove()
      built = undefined
      built = await build(options)
      return (await built.run({ line: 'true', timeoutMs: 60_000, signal })).exitCode === 0
    } catch {
      signal.throwIfAborted()
      return false
    }
  }

  return {
    run(command) {
      const result = last.then(() => run(command))
      last = result.catch(() => {})
      return result
    },
    async close() {
      closing.abort()
      await last
      await built?.remove()
    },
  }
}

type Trial = Pick<WallOptions, 'cwd' | 'env' | 'writes'>

async function tryWall({ cwd, env, writes }: Trial): Promise<void> {
  requireKnownSystem()
  const scratch = makeTemporary()
  const hosts = hostGuard({ allow: 'read', network: false })
  const paths = pathGuard(cwd)
  const wall = openWall({
    cwd: realPath(cwd),
    env,
    writes,
    paths,
    pathsKey: 'trial',
    hosts,
    scratch,
    keep: join(scratch, 'keep'),
    notice() {},
  })
  try {
    const { exitCode, output, notes } = await wall.run({
      line: 'true',
      timeoutMs: 60_000,
      signal: new AbortController().signal,
    })
    if (exitCode !== 0) throw failedToBuild('bwrap', [output, ...notes].join(' '))
  } finally {
    await wall.close()
    await removeTree(scratch)
  }
}

const trials = new Map<string, Promise<void>>()

/** Runs a command in a real wall around `cwd`. Throws `wall-unavailable`, with the fix. Only a success is remembered. */
export function requireWall(options: Trial): Promise<void> {
  const key = JSON.stringify([options.cwd, options.env.PATH, options.env.HOME, options.writes])
  const trial =
    trials.get(key) ??
    tryWall(options).catch((error: unknown) => {
      trials.delete(key)
      throw error instanceof CordonError ? error : unavailable(messageOf(error))
    })
  trials.set(key, trial)
  return trial
}

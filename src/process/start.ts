// Starts agents' programs, hooks and servers. It guards against one that outlives its call or holds the run open
// through a pipe: each gets a process group and a mark, and counts as ended only when all that it started is gone.

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process'
import { PassThrough, type Readable, type Writable } from 'node:stream'
import { printableLine } from '../common/text.js'
import { shortageError } from './shortage.js'
import { openTree } from './tree.js'

const STDERR_KEPT = 4096
/** How long output may stay open after the tree is gone. Only a process that escaped it can still hold the pipe. */
const DRAIN_MS = 2000

export interface ProcessOptions {
  cwd: string
  /** The whole environment. See `agentEnvironment`. */
  env: NodeJS.ProcessEnv
  /** `program` is a command line for the system's shell. Only for text that the operator wrote. */
  shell?: boolean
  /** Aborting ends the tree. */
  signal?: AbortSignal
  /** From `withPrivateFolder`. Naming it here has it removed even when this process is killed outright. */
  privateFolder?: string
  /** Default `true`, which marks it so that no Cordon below it starts a run. */
  isAgent?: boolean
}

export interface Exit {
  /** `null` when it was killed or never started. */
  code: number | null
  started: boolean
  /** The end of its standard error. */
  stderr: string
  /** How it ended and its last words, to follow the program's name: `exited with status 1: no such model`. */
  summary: string
}

export interface AgentProcess {
  /** Also the id of its process group. Absent when it could not be started. */
  pid?: number
  /** Writing to a program that has gone is no error. */
  stdin: Writable
  stdout: Readable
  /** Already being read. Listen to it only for signs of life. */
  stderr: Readable
  /** Resolves once the program and all that it started are gone. It never rejects. */
  exited: Promise<Exit>
  /** Ends the whole tree. Calling it again does no harm. */
  end(): Promise<Exit>
}

type Ending = { code: number | null; signal: NodeJS.Signals | null } | Error

function describe(ending: Ending, stderr: string, cwd: string): Exit {
  if (ending instanceof Error) {
    return { code: null, started: false, stderr, summary: `could not be started in ${cwd}: ${ending.message}` }
  }
  const how = ending.signal ? `was ended by ${ending.signal}` : `exited with status ${ending.code}`
  const lastWords = printableLine(stderr.trim().slice(-600), 600)
  return { code: ending.code, started: true, stderr, summary: lastWords ? `${how}: ${lastWords}` : how }
}

/**
 * Starts a program in a process group of its own. Nothing that it starts outlives it, or this process.
 * Throws when there are no descriptors for its pipes, or no process for its supervisor.
 */
export function startProcess(program: string, args: string[], options: ProcessOptions): AgentProcess {
  const { cwd, shell, signal, isAgent = true } = options
  signal?.throwIfAborted()
  const tree = openTree(options.privateFolder)
  let child: ChildProcessWithoutNullStreams
  try {
    const env = { ...options.env, ...tree.mark, ...(isAgent && { CORDON_AGENT: '1' }) }
    child = spawn(program, args, { cwd, env, shell, detached: process.platform !== 'win32', windowsHide: true })
    // An error with no listener would end the host.
    child.on('error', () => {})
    if (!child.stdout) throw shortageError('The program')
  } catch (error) {
    void tree.end()
    throw error
  }
  const leaderEnded = new Promise<Ending>((resolve) => {
    child.once('error', resolve).once('exit', (code, signal) => resolve({ code, signal }))
  })
  if (child.pid !== undefined) tree.watch(child.pid, leaderEnded)

  const stdout = child.stdout.pipe(new PassThrough())
  let stderr = ''
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    stderr = (stderr + text).slice(-STDERR_KEPT)
  })
  child.stdin.on('error', () => {})

  const closed = new Promise<void>((resolve) => child.once('close', () => resolve()))
  const exited = leaderEnded.then(async (ending) => {
    signal?.removeEventListener('abort', end)
    await tree.end()
    const drain = setTimeout(() => {
      child.stdout.unpipe().destroy()
      child.stderr.destroy()
    }, DRAIN_MS)
    await closed
    clearTimeout(drain)
    if (!stdout.destroyed) stdout.end()
    return describe(ending, stderr, cwd)
  })

  function end(): Promise<Exit> {
    // Nobody may be reading any more, and unread output would keep the pipe open.
    child.stdout.unpipe().resume()
    void tree.end().then(() => child.kill('SIGKILL'))
    return exited
  }
  signal?.addEventListener('abort', end, { once: true })
  return { pid: child.pid, stdin: child.stdin, stdout, stderr: child.stderr, exited, end }
}

import { join } from 'node:path'
import { tried } from '../common/peek.js'
import { repositoryRoot, smallText } from '../common/repository.js'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import { shortageIn } from '../process/shortage.js'

/** The full name of a commit, in a SHA-1 or a SHA-256 repository. */
export const COMMIT_ID = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/

const MAX_OUTPUT_MIB = 128
/** Other agents' processes come and go, so a start that fails for a shortage is tried again after each of these. */
const SHORTAGE_WAITS_MS = [50, 100, 200, 400, 800, 1600, 3200]

// Wherever git runs, these keep it from starting a program or reaching a remote that a repository names.
const HARDENING = ['core.hooksPath=/dev/null', 'core.fsmonitor=false', 'protocol.allow=never']

interface GitCall {
  input?: Buffer
  env?: NodeJS.ProcessEnv
  timeoutMs?: number
  /** Exit statuses, beside 0, that are an answer and not a failure. */
  accept?: (status: number) => boolean
}

interface GitResult {
  status: number
  output: Buffer
}

export type Git = (args: string[], call?: GitCall) => Promise<GitResult>

/**
 * Git as found from the project at `root`, started in `folder`. It inherits none of this process's `GIT_` variables
 * but those that locate the operator's configuration: under a hook, the others point at another repository or index.
 */
export async function findGit(root: string, folder = root, variables: NodeJS.ProcessEnv = {}): Promise<Git> {
  const [{ findPrograms }, { execFile }] = await Promise.all([
    import('../common/programs.js'),
    import('node:child_process'),
  ])
  const [program] = findPrograms('git', root)
  if (!program) throw cordonError('git-missing', 'Worktrees need git, which is not on PATH. Install git.')
  const inherited = Object.entries(process.env).filter(([name]) => !/^GIT_(?!CONFIG_)/i.test(name))
  const base = { ...Object.fromEntries(inherited), GIT_NO_LAZY_FETCH: '1', LC_ALL: 'C', ...variables }

  const once: Git = (args, { input, env, accept, timeoutMs } = {}) =>
    new Promise((resolve, reject) => {
      const child = execFile(
        program,
        [...HARDENING.flatMap((setting) => ['-c', setting]), ...args],
        {
          cwd: folder,
          env: { ...base, ...env },
          encoding: 'buffer',
          timeout: timeoutMs,
          maxBuffer: MAX_OUTPUT_MIB << 20,
        },
        (error, output, errors) => {
          if (!error) return resolve({ status: 0, output })
          if (typeof error.code === 'number' && accept?.(error.code)) return resolve({ status: error.code, output })
          if (/^spawn/.test(error.syscall ?? '')) return reject(error)
          const cause =
            error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER'
              ? `its output is over ${MAX_OUTPUT_MIB} MiB. Add generated files to .gitignore.`
              : errors.toString().trim().slice(0, 2000) || error.message
          reject(cordonError('git-failed', `git ${args[0]} failed: ${cause}`))
        },
      )
      // Git may exit before it has read its input. Its exit status then tells why.
      child.stdin?.on('error', () => {}).end(input)
    })

  return async (args, call) => {
    for (let tries = 0; ; tries++) {
      try {
        return await once(args, call)
      } catch (error) {
        // Any other error means that git never started, so trying again repeats nothing.
        if (error instanceof CordonError) throw error
        const waitMs = shortageIn(messageOf(error)) && SHORTAGE_WAITS_MS[tries]
        if (!waitMs) throw cordonError('git-failed', `git ${args[0]} could not start: ${messageOf(error)}`)
        await new Promise((resolve) => setTimeout(resolve, waitMs))
      }
    }
  }
}

/** The commit checked out at `cwd`, or `undefined` outside git or before the first commit. */
export async function gitHead(cwd: string): Promise<string | undefined> {
  const root = repositoryRoot(cwd)
  if (root === undefined) return undefined
  const plain = plainHead(join(root, '.git'))
  if (plain !== undefined) return plain
  try {
    const git = await findGit(root)
    return (await git(['rev-parse', '--quiet', '--verify', 'HEAD'])).output.toString().trim()
  } catch {
    return undefined
  }
}

/** Every run asks for HEAD, so the usual layout is read without starting git: a loose branch, or a detached commit. */
function plainHead(gitDir: string): string | undefined {
  const head = readRef(join(gitDir, 'HEAD'))
  const branch = /^ref: (refs\/heads\/(?!.*\.\.).+)$/.exec(head)?.[1]
  const commit = branch === undefined ? head : readRef(join(gitDir, branch))
  return COMMIT_ID.test(commit) ? commit : undefined
}

const readRef = (path: string): string => tried(() => smallText(path, 4096).trim()) ?? ''

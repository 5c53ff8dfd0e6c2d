import { printableLine } from '../../common/text.js'
import type { AgentReply, AgentRequest, Backend, BackendContext } from '../../contract/backend.js'
import { AgentError, cordonError } from '../../contract/errors.js'
import { agentEnvironment } from '../../process/environment.js'
import { readOutput } from '../../process/output.js'
import { type Exit, startProcess } from '../../process/start.js'
import { type ModelMaps, withModelNames } from '../models.js'
import { readJsonReply } from './reply.js'

/** Which program the `command` back end runs, and how it answers. */
export interface CommandOptions extends ModelMaps {
  /** A command line for the system's shell. Nothing from the script is ever put into it. */
  command: string
  /** The command prints a JSON reply, which can carry usage and a kind of error. */
  json?: boolean
  /** The command's environment. Default: this process's. */
  env?: NodeJS.ProcessEnv
}

/** Runs the operator's own program for each try: the request on its standard input, the answer on its output. */
export function commandBackend({ command, json = false, env, ...maps }: CommandOptions): Backend {
  if (command.trim() === '') {
    throw cordonError('invalid-options', "The command back end needs a command. Give --command '<shell command>'.")
  }

  let hasAnswered = false

  async function backend(request: AgentRequest, { signal, report, onCallEnd }: BackendContext): Promise<AgentReply> {
    const { cwd, root = cwd } = request
    const program = startProcess(command, [], { cwd, env: agentEnvironment(root, ['*'], env), shell: true, signal })
    // A stopped call does not wait for this function, and its run must not end before the program has.
    onCallEnd(async () => void (await program.end()))
    const alive = (): void => report({ type: 'output' })
    try {
      program.stderr.on('data', alive)
      program.stdin.end(`${JSON.stringify(request)}\n`)
      const output = await readOutput(program.stdout, alive)
      const exit = await program.exited
      if (neverRan(exit, output, hasAnswered))
        throw new AgentError('setup', `The command "${printableLine(command)}" did not run. It ${exit.summary}`)
      hasAnswered ||= exit.code === 0
      if (json) return readJsonReply(output, exit)
      if (exit.code !== 0) throw new AgentError('failed', `The command ${exit.summary}`)
      return { text: output.replace(/\r?\n$/, '') }
    } finally {
      await program.end()
    }
  }

  const measures = json ? undefined : { tokens: false, cost: false }
  const traits = { name: 'command', localProcess: true, measures }
  return withModelNames(Object.assign(backend, { traits }), undefined, maps)
}

/** The statuses with which a shell says that it cannot run a program, or cannot find it. cmd.exe has 9009. */
const SHELL_STATUSES = [126, 127, 9009]
/** The words of the shell that Cordon started. In a pipeline they are the only sign, since the last status counts. */
const SHELL_WORDS = /^\/bin\/sh: .*(not found|Permission denied|No such file|[Ss]yntax error|cannot execute)/m
/** An interpreter's words for a script or library that is not there. */
const INTERPRETER_WORDS =
  /Cannot find (module|package)|can't open file|ModuleNotFoundError|No module named|sh: 0: (cannot|Can't) open|\(LoadError\)|Can't open perl script|is not recognized as an internal/

/**
 * Whether the operator's program never ran, which would hold for every other agent too. Once it has answered, only the
 * shell's own words count: a status of 127 may then be that of something that the program ran for one prompt.
 */
function neverRan({ started, code, stderr }: Exit, output: string, hasAnswered: boolean): boolean {
  if (!started) return true
  if (output.trim() !== '' || code === null) return false
  const hasShellStatus = SHELL_STATUSES.includes(code)
  if (hasAnswered) return hasShellStatus && SHELL_WORDS.test(stderr)
  return hasShellStatus || SHELL_WORDS.test(stderr) || (code !== 0 && INTERPRETER_WORDS.test(stderr))
}

import { dirname } from 'node:path'
import { printableLine } from '../../common/text.js'
import { AgentError, cordonError } from '../../contract/errors.js'
import { agentEnvironment, findAgentProgram } from '../../process/environment.js'
import { jsonLines, readOutput } from '../../process/output.js'
import { type AgentProcess, startProcess } from '../../process/start.js'
import type { Price } from '../config.js'
import type { ModelMaps } from '../models.js'

/** A vendor's agent program. */
export interface AgentCli {
  name: string
  /** The oldest version that has what Cordon's promises rest on. */
  oldest: string
  npmPackage: string
}

/** What every back end that drives a vendor's program can be told. */
export interface CliOptions extends ModelMaps {
  /** The operator's environment. Default: this process's. */
  env?: NodeJS.ProcessEnv
  /** Variables that agents get beside the allow-list. A name that ends in `*` is a prefix. */
  passEnv?: readonly string[]
  /** By model, in US dollars for a million tokens. They outrank the list that Cordon ships. */
  prices?: Record<string, Price>
}

const VERSION_WAIT_MS = 60_000

async function checkVersion(cli: AgentCli, program: string, env: NodeJS.ProcessEnv): Promise<void> {
  const asked = startProcess(program, ['--version'], {
    cwd: dirname(program),
    env,
    signal: AbortSignal.timeout(VERSION_WAIT_MS),
  })
  asked.stdin.end()
  const output = await readOutput(asked.stdout).finally(() => asked.exited)
  const exit = await asked.exited
  const version = /\d+\.\d+\.\d+/.exec(output)?.[0]
  const fix = `Install it again with: npm install -g ${cli.npmPackage}@latest`
  if (exit.code !== 0 || version === undefined) {
    const what = exit.code === 0 ? `printed "${printableLine(output)}"` : exit.summary
    throw cordonError('backend-unavailable', `"${program} --version" ${what}. ${fix}`)
  }
  if (version.localeCompare(cli.oldest, 'en', { numeric: true }) < 0) {
    const fault = `${program} is version ${version}, and only ${cli.oldest} or later can be held to a policy.`
    throw cordonError('backend-unavailable', `${fault} ${fix}`)
  }
}

/** Finds a program for a project. Each one's version is checked once. */
export function programFinder(cli: AgentCli, options: CliOptions): (cwd: string) => Promise<string> {
  const checks = new Map<string, Promise<void>>()
  return async (cwd) => {
    const { env = process.env, passEnv = [] } = options
    const program = findAgentProgram(cli.name, cwd, env)
    if (program === undefined) {
      throw cordonError(
        'backend-unavailable',
        `There is no "${cli.name}" on PATH (entries inside the project do not count). Install it with "npm install -g ${cli.npmPackage}", or choose another --backend.`,
      )
    }
    if (process.platform === 'win32' && /\.(cmd|bat)$/i.test(program)) {
      throw cordonError(
        'backend-unavailable',
        `${program} is a batch file, which only a shell can start, and a shell would read its arguments as commands. Put ${cli.name}.exe before it on PATH, or run Cordon in WSL 2.`,
      )
    }
    const check = checks.get(program) ?? checkVersion(cli, program, agentEnvironment(cwd, passEnv, env))
    checks.set(program, check)
    await check.catch((error) => {
      checks.delete(program)
      throw error
    })
    return program
  }
}

/** Lines of JSON to and from a program. */
export interface JsonChannel<Incoming> {
  send(message: object): void
  /** Rejects when the program has ended. One that ends before its first message is badly set up; a later end may pass. */
  next(): Promise<Incoming>
}

export function jsonChannel<Incoming>(name: string, process: AgentProcess): JsonChannel<Incoming> {
  const messages = jsonLines(process.stdout)
  let hasSpoken = false
  return {
    send: (message) => void process.stdin.write(`${JSON.stringify(message)}\n`),
    async next() {
      const { done, value } = await messages.next()
      if (done) throw new AgentError(hasSpoken ? 'server-error' : 'setup', `${name} ${(await process.end()).summary}`)
      hasSpoken = true
      return value as Incoming
    },
  }
}

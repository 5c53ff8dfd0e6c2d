import { randomUUID } from 'node:crypto'
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { vi } from 'vitest'
import { cliWorld } from '../../support/cli.js'
import { startServer, startWorker } from '../../support/fleet.mjs'
import { commit, git } from '../../support/repository.js'

const AGENT = fileURLToPath(new URL('agent.mjs', import.meta.url))

export type Variables = Record<string, string>

/** A task queue that no worker polls yet. */
export const freshQueue = () => ({ TEMPORAL_TASK_QUEUE: randomUUID() })

export const eventually = <Value>(check: () => Value | Promise<Value>) =>
  vi.waitFor(check, { timeout: 90_000, interval: 100 })

export function isAlive(pid: number) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

/** A server, a project, and workers that each have a clone of it and run agent.mjs. */
export async function openStage() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-fleet-')))
  const project = join(folder, 'project')
  mkdirSync(project)
  git(project, 'init', '-q')
  const head = commit(project, { 'notes.txt': 'notes\n', 'src/a.txt': 'a\n' })
  writeFileSync(join(folder, 'starts'), '')
  let server = await startServer(folder)
  const workers: Awaited<ReturnType<typeof startWorker>>[] = []
  const env = (more: Variables = {}) => ({ TEMPORAL_ADDRESS: server.address, ...more })

  return {
    project,
    head,
    env,
    async addWorker(flags: string[] = [], variables?: Variables, backend?: string[]) {
      const name = randomUUID()
      const cwd = join(folder, name)
      git(folder, 'clone', '-q', project, cwd)
      const scripted = ['--backend', 'command', '--command', `exec "${process.execPath}" "${AGENT}"`, '--command-json']
      const agent = flags.includes('--backend') ? [] : scripted
      const own = { PATH: process.env.PATH, HOME: folder, STAGE: folder, WORKER: name, ...env(variables) }
      const worker = await startWorker([...(backend ?? agent), '--concurrency', '4', ...flags], { cwd, env: own })
      workers.push(worker)
      return { ...worker, name, cwd }
    },
    /** The command line of an operator who runs `script` on this fleet. In it, `call(plan, options)` asks agent.mjs. */
    operator(script: string, variables?: Variables) {
      const call = 'const call = (plan, options) => agent(JSON.stringify(plan), options)'
      const world = cliWorld({
        'flow.js': `export const meta = { name: 'flow', description: 'Test' }\n${call}\n${script}`,
      })
      const start = (...args: string[]) => world.start(args, { cwd: project, env: env(variables), input: '' })
      return {
        start,
        run: (...flags: string[]) =>
          start('run', join(world.project, 'flow.js'), '--backend', 'temporal', '--yes', '--json', ...flags),
        journal: () => readFileSync(join(world.runsDir, `${readdirSync(world.runsDir)[0]}`, 'journal.jsonl'), 'utf8'),
        resume: () => start('resume', 'last', '--yes', '--json'),
      }
    },
    /** Each time that an agent whose name begins so was started. */
    starts(prefix: string): { name: string; try: number; worker: string; pid: number }[] {
      const lines = readFileSync(join(folder, 'starts'), 'utf8').split('\n').slice(0, -1)
      return lines.map((line) => JSON.parse(line)).filter(({ name }) => name.startsWith(prefix))
    },
    open: (gate: string) => writeFileSync(join(folder, `gate-${gate}`), ''),
    killServer: () => server.end('SIGKILL'),
    async restartServer() {
      server = await startServer(folder, server.port)
    },
    async close() {
      await Promise.all([...workers, server].map((each) => each.end('SIGKILL')))
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
    },
  }
}

export type Stage = Awaited<ReturnType<typeof openStage>>

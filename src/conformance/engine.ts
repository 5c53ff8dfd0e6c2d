import { execFileSync } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { devNull, tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { globSync } from 'tinyglobby'
import { findPrograms } from '../common/programs.js'
import { clip, count, messageOf } from '../common/text.js'
import { Adapter, EngineFault, type EngineOptions } from './adapter.js'
import type { Case, CaseRun } from './case.js'
import { FakeAgent } from './fake-agent.js'
import { judge, type Observation } from './judge.js'
import { FEATURES, type Hello } from './protocol.js'

/** Several times what any case makes. They keep a runaway engine from filling the runner's memory. */
const MOST_CALLS = 5000
const MOST_TEXT = 32_000_000

/** A misspelt feature would skip its cases, and a skip counts against no engine. */
function withKnownFeatures(hello: Hello): Hello {
  const unknown = hello.features.filter((feature) => !FEATURES.some((known) => known === feature))
  if (unknown.length === 0) return hello
  const named = clip(unknown.map((feature) => JSON.stringify(feature)).join(', '), 300)
  throw new EngineFault(`"hello" declares ${named}, which the suite lacks. Choose from: ${FEATURES.join(', ')}.`)
}

/** An engine under test. It runs one case at a time, and gets a new adapter process after each failed case. */
export class Engine {
  private live?: { adapter: Adapter; hello: Promise<Hello> }

  constructor(private readonly options: EngineOptions) {}

  /** What the adapter says of itself. Rejects with an `EngineFault`. */
  greet(): Promise<Hello> {
    return this.start().hello
  }

  /** Each way in which the engine differs from the case. Empty for a pass. */
  async test(each: Case): Promise<string[]> {
    const tested = withFolders(async (folders) => {
      for (const [index, run] of each.runs.entries()) {
        writeFiles(folders.cwd, run.files)
        if (each.git && index === 0) commitOnFeatureBranch(folders.cwd)
        const differences = await this.judgeRun(run, index, folders)
        if (differences.length === 0) continue
        // Whatever the engine is still doing must not fail the next case as well.
        await this.close()
        return differences.map((text) => (index > 0 ? `resume ${index}: ${text}` : text))
      }
      return []
    })
    return tested.catch((error: unknown) => [`The case could not be run: ${messageOf(error)}`])
  }

  async close(): Promise<void> {
    const adapter = this.live?.adapter
    this.live = undefined
    await adapter?.close()
  }

  private start(): NonNullable<Engine['live']> {
    if (this.live) return this.live
    const adapter = new Adapter(this.options)
    const hello = adapter.listen('"hello"', (message) => {
      if (message.type === 'hello') return withKnownFeatures(message)
      throw new EngineFault(`The adapter's first message must be "hello", not "${message.type}".`)
    })
    this.live = { adapter, hello }
    return this.live
  }

  private async judgeRun(run: CaseRun, index: number, folders: CaseFolders): Promise<string[]> {
    const { adapter, hello } = this.start()
    let killed = false
    let text = 0
    const agent = new FakeAgent(run.agents, index + 1, {
      send: (message) => adapter.send(message),
      kill() {
        killed = true
        adapter.kill()
      },
    })
    const verdict = (end: Observation['end']): string[] =>
      judge(run.expect, { end, calls: agent.calls, cancelled: agent.cancelled, peak: agent.peak })
    try {
      await hello
      if (run.tear) tearJournals(folders.stateDir)
      const { script, args, limits, options } = run
      adapter.send({ type: 'run', script, args, ...folders, resume: index > 0, limits, options })
      const end = await adapter.listen('"end"', (message) => {
        if (killed) return undefined
        text += JSON.stringify(message).length
        if (text > MOST_TEXT) throw new EngineFault(`The engine sent over ${count(MOST_TEXT, 'character')}.`)
        if (message.type === 'call') agent.receive(message)
        if (message.type === 'cancel') agent.cancel(message.id)
        if (agent.calls.length > MOST_CALLS) throw new EngineFault(`The engine made over ${count(MOST_CALLS, 'call')}.`)
        return message.type === 'end' ? message : undefined
      })
      return verdict(end)
    } catch (error) {
      await this.close()
      if (!(error instanceof EngineFault)) throw error
      return killed ? verdict({ status: 'killed' }) : [error.message, ...agent.describeWaits()]
    } finally {
      agent.dispose()
    }
  }
}

/** The folders of one case. */
interface CaseFolders {
  cwd: string
  stateDir: string
}

/** Lends `use` fresh folders, and removes them afterwards. */
async function withFolders<Value>(use: (folders: CaseFolders) => Promise<Value>): Promise<Value> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'cordon-case-')))
  try {
    const folders = { cwd: join(root, 'project'), stateDir: join(root, 'state') }
    for (const folder of Object.values(folders)) mkdirSync(folder)
    return await use(folders)
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 })
  }
}

function writeFiles(cwd: string, files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    const path = join(cwd, name)
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
}

/** Leaves `main` empty, so that a worktree made from the default branch has none of the files. */
function commitOnFeatureBranch(cwd: string): void {
  const program = findPrograms('git', cwd)[0] ?? 'git'
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: devNull, GIT_CONFIG_NOSYSTEM: '1' }
  const author = ['-c', 'user.name=Conformance suite', '-c', 'user.email=suite@example.invalid']
  const git = (...args: string[]): unknown => execFileSync(program, [...author, ...args], { cwd, env, stdio: 'pipe' })
  git('init', '--initial-branch=main')
  git('commit', '--allow-empty', '--message=Start')
  git('checkout', '-b', 'feature')
  git('add', '--all')
  git('commit', '--message=Add the files')
}

/** Ends each `.jsonl` file with half a line, as a crash in the middle of a write would. */
function tearJournals(stateDir: string): void {
  for (const path of globSync('**/*.jsonl', { cwd: stateDir, absolute: true, dot: true })) {
    const line = readFileSync(path, 'utf8').trimEnd().split('\n').at(-1) ?? ''
    appendFileSync(path, line.slice(0, line.length / 2))
  }
}

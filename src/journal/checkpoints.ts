// The finished turns of agents that are at work, so that one which is cut short can go on. They hold all that the agent
// read, so they are no part of the journal, and each file goes as soon as its call has a result.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { sealOf } from '../common/digest.js'
import { agentInputsSchema } from '../common/schemas.js'
import type { AgentInputs } from '../contract/inputs.js'
import type { Json } from '../contract/json.js'
import { PRIVATE_FILE, PRIVATE_FOLDER } from './folder.js'

export interface Checkpoint {
  file: string
  messages: Json[]
  inputs: AgentInputs
}

const folderIn = (runDir: string): string => join(runDir, 'turns')

/** Losing a checkpoint costs turns and never a result, so nothing here throws. */
function quietly<Value>(action: () => Value): Value | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}

export const removeCheckpoint = (path: string): void => quietly(() => rmSync(path, { recursive: true, force: true }))
export const removeCheckpoints = (runDir: string): void => removeCheckpoint(folderIn(runDir))

/** The files of a run's checkpoints, by their call's key. */
export function listCheckpoints(runDir: string): Map<string, string[]> {
  const files = new Map<string, string[]>()
  for (const name of quietly(() => readdirSync(folderIn(runDir)).sort()) ?? []) {
    const [key = ''] = name.split('.')
    files.set(key, [...(files.get(key) ?? []), join(folderIn(runDir), name)])
  }
  return files
}

/** As far as its lines are whole. */
export function readCheckpoint(file: string): Checkpoint | undefined {
  let checkpoint: Checkpoint | undefined
  quietly(() => {
    for (const line of readFileSync(file, 'utf8').split('\n')) {
      const { from, messages, inputs: given } = JSON.parse(line)
      const inputs = agentInputsSchema.parse(given)
      const earlier = from === 0 ? [] : (checkpoint?.messages ?? [])
      if (from !== earlier.length || sealOf(inputs, messages) !== inputs.seal) return
      checkpoint = { file, messages: [...earlier, ...messages], inputs }
    }
  })
  return checkpoint
}

/** Appends what each turn adds to one call's conversation. */
export class CheckpointWriter {
  private readonly file: string
  /** The messages that are written, by identity. Compaction replaces some in place. */
  private known: Json[] = []
  private unwritten: (() => object)[] = []
  private timer: NodeJS.Timeout | undefined
  private exists = false

  /** A first turn waits `delayMs` to be written, and so costs nothing when the answer comes sooner. */
  constructor(
    runDir: string,
    name: string,
    private readonly delayMs: number,
  ) {
    this.file = join(folderIn(runDir), `${name}.jsonl`)
  }

  /** `seal` gives all that the agent has seen, sealed with the new messages. */
  add(conversation: Json[], seal: (added: Json[]) => AgentInputs | undefined): void {
    const from = this.known.every((message, at) => message === conversation[at]) ? this.known.length : 0
    const messages = conversation.slice(from)
    this.known = [...conversation]
    this.unwritten.push(() => ({ from, messages, inputs: seal(messages) }))
    if (this.delayMs === 0 || this.exists || this.timer) this.write()
    else this.timer = setTimeout(() => this.write(), this.delayMs).unref()
  }

  write(): void {
    const lines = this.take().map((line) => `${JSON.stringify(line())}\n`)
    if (lines.length === 0) return
    quietly(() => {
      if (!this.exists) mkdirSync(dirname(this.file), { recursive: true, mode: PRIVATE_FOLDER })
      this.exists = true
      appendFileSync(this.file, lines.join(''), { mode: PRIVATE_FILE })
    })
  }

  remove(): void {
    this.take()
    if (this.exists) removeCheckpoint(this.file)
    this.exists = false
    this.known = []
  }

  private take(): (() => object)[] {
    clearTimeout(this.timer)
    this.timer = undefined
    return this.unwritten.splice(0)
  }
}

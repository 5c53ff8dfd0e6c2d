import { close, fdatasync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { messageOf } from '../common/text.js'
import { CordonError, cordonError } from '../contract/errors.js'
import type { RunEvent } from '../contract/events.js'
import { journalFile, PRIVATE_FILE, PRIVATE_FOLDER, scriptFile } from './folder.js'
import type { History } from './history.js'
import { lineMaker } from './references.js'

const FLUSH_EVERY_MS = 200
const WRITE_PAST = 1024 * 1024

const NO_ROOM: Record<string, [reason: string, fix: string]> = {
  ENOSPC: ['the disk is full', 'Free some space'],
  EDQUOT: ['your disk quota is full', 'Free some space'],
  EFBIG: ['there is no space for a file so large', 'Raise the limit (ulimit -f)'],
}

export function writeFault(runDir: string, cause: unknown): CordonError {
  if (cause instanceof CordonError) return cause
  const [reason, fix] = NO_ROOM[(cause as NodeJS.ErrnoException).code ?? ''] ?? [messageOf(cause), 'Fix that']
  return cordonError(
    'journal-unwritable',
    `The run cannot be recorded in ${runDir}: ${reason}. ${fix}, and then resume or run again.`,
    { cause },
  )
}

/**
 * Appends one attempt to a run's journal. A written line survives any kill. The flush to the disk, which guards against
 * a power cut, is done in groups and in the background.
 */
export class JournalWriter {
  private readonly descriptor: number
  private readonly lineOf: (event: RunEvent) => object
  private unwritten: string
  private fault: CordonError | undefined
  private writeSoon: NodeJS.Immediate | undefined
  private flushSoon: NodeJS.Timeout | undefined
  private flushing: Promise<unknown> = Promise.resolve()
  /** New files and folders, whose names must reach the disk too. */
  private readonly unflushed = new Set<string>()

  /** `onFault` is told once, and nothing is written after that. The constructor itself throws. */
  constructor(
    readonly runDir: string,
    history: History | undefined,
    private readonly onFault: (fault: CordonError) => void,
  ) {
    const resuming = history !== undefined
    this.lineOf = lineMaker(history)
    this.descriptor = openSync(journalFile(runDir), 'a', PRIVATE_FILE)
    // A torn line must not swallow the start of this attempt.
    this.unwritten = resuming ? '\n' : ''
    if (!resuming) this.unflushed.add(dirname(runDir)).add(runDir)
  }

  storeScript(sha256: string, source: string): void {
    this.store(scriptFile(this.runDir, sha256), source)
  }

  /** Returns the path from the run's folder. */
  storePatch(attempt: number, agentId: number, patch: Buffer): string {
    const path = `patches/${attempt}-${agentId}.patch`
    this.store(join(this.runDir, path), patch)
    return path
  }

  append(event: RunEvent): void {
    this.unwritten += `${JSON.stringify(this.lineOf(event))}\n`
    if (this.unwritten.length > WRITE_PAST) this.write()
    else this.writeSoon ??= setImmediate(() => this.write())
  }

  /** Hands all that was appended to the operating system. False once anything has failed. */
  write(): boolean {
    clearImmediate(this.writeSoon)
    this.writeSoon = undefined
    const lines = this.unwritten
    this.unwritten = ''
    if (lines !== '') {
      this.guarded(() => writeFileSync(this.descriptor, lines))
      this.flushSoon ??= setTimeout(() => this.flush(), FLUSH_EVERY_MS).unref()
    }
    return this.fault === undefined
  }

  /** Never rejects. False if the journal lacks anything that was appended. */
  async close(): Promise<boolean> {
    this.write()
    this.flush()
    await this.flushing
    await promisify(close)(this.descriptor).catch((cause) => this.fail(cause))
    return this.fault === undefined
  }

  private store(file: string, content: string | Buffer): void {
    this.guarded(() => {
      mkdirSync(dirname(file), { recursive: true, mode: PRIVATE_FOLDER })
      writeFileSync(`${file}.draft`, content, { mode: PRIVATE_FILE })
      renameSync(`${file}.draft`, file)
      this.unflushed.add(file).add(dirname(file))
    })
  }

  private flush(): void {
    clearTimeout(this.flushSoon)
    this.flushSoon = undefined
    this.flushing = this.flushing
      .then(() => {
        const paths = [...this.unflushed]
        this.unflushed.clear()
        return Promise.all([promisify(fdatasync)(this.descriptor), ...paths.map(flushPath)])
      })
      .catch((cause) => this.fail(cause))
  }

  private guarded(action: () => void): void {
    try {
      if (!this.fault) action()
    } catch (cause) {
      this.fail(cause)
    }
  }

  private fail(cause: unknown): void {
    if (this.fault) return
    this.fault = writeFault(this.runDir, cause)
    this.onFault(this.fault)
  }
}

// Windows, and some file systems, cannot flush a folder.
async function flushPath(path: string): Promise<void> {
  const handle = await open(path, 'r').catch(() => undefined)
  await handle?.sync().catch(() => {})
  await handle?.close()
}

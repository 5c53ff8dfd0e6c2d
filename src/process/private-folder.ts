import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { AgentProcess } from './start.js'

/** Lends a program an empty folder that only this user can open, and removes it when the program has gone. */
export function withPrivateFolder(start: (folder: string) => AgentProcess): AgentProcess {
  const folder = mkdtempSync(join(tmpdir(), 'cordon-agent-'))
  const remove = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })
  try {
    const started = start(folder)
    const exited = started.exited.finally(remove).catch(() => started.exited)
    return { ...started, exited, end: () => started.end().then(() => exited) }
  } catch (error) {
    remove()
    throw error
  }
}

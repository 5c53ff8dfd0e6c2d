import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { onTestFinished, vi } from 'vitest'
import { tempDir, writeFiles } from './cli.js'
import { SERVER } from './mcp-server.mjs'

/** Gives this process a `.claude` folder of its own for one test. Objects are written as JSON. */
export function personalFiles(files: Record<string, string | object> = {}) {
  const folder = tempDir()
  const asText = (content: string | object) => (typeof content === 'string' ? content : JSON.stringify(content))
  writeFiles(folder, Object.fromEntries(Object.entries(files).map(([name, content]) => [name, asText(content)])))
  vi.stubEnv('CLAUDE_CONFIG_DIR', folder)
  vi.stubEnv('XDG_CONFIG_HOME', join(folder, 'config'))
  onTestFinished(() => void vi.unstubAllEnvs())
  return folder
}

/** The configuration of mcp-server.mjs, and the process ids of each of its starts. */
export function ticketServer(env: Record<string, string> = {}) {
  const STARTS = join(tempDir(), 'starts')
  const lines = () => (existsSync(STARTS) ? readFileSync(STARTS, 'utf8').trim().split('\n') : [])
  return {
    config: { command: process.execPath, args: [SERVER], env: { STARTS, TICKETS_TOKEN: 'HIDDEN-token', ...env } },
    starts: () => lines().map((line) => line.split(' ').map(Number)),
  }
}

export function isRunning(pid: number) {
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

export const skillFile = (name: string, more = '') =>
  `---\ndescription: ABOUT-${name}\n${more}---\nBODY-${name} $ARGUMENTS`

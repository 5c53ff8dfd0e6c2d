import { fileURLToPath } from 'node:url'
import { expect } from 'vitest'
import type { EngineOptions } from '../../src/conformance/adapter.js'
import { Engine } from '../../src/conformance/engine.js'
import { loadSuite } from '../../src/conformance/run-suite.js'

export const SUITE = loadSuite()

/** Far above what any case needs, even on a loaded machine. */
export const CAPS = { timeoutMs: 100_000, memoryMb: 2048 }

export function caseNamed(id: string) {
  const found = SUITE.cases.find((each) => each.id === id)
  if (!found) throw new Error(`There is no case ${id}.`)
  return found
}

/** The command that runs a program in this folder. */
export function program(file: string, ...args: string[]): [string, ...string[]] {
  return [process.execPath, fileURLToPath(new URL(file, import.meta.url)), ...args]
}

/** What one case finds wrong with a fresh engine, as one text. */
export async function testOnce(id: string, options: Pick<EngineOptions, 'command'> & Partial<EngineOptions>) {
  const engine = new Engine({ ...CAPS, ...options })
  try {
    return (await engine.test(caseNamed(id))).join('\n')
  } finally {
    await engine.close()
  }
}

/** For a test that waits out the time cap. On a loaded machine a short cap ends the wrong thing, so each try doubles it. */
export function withGrowingCap<Value>(attempt: (timeoutMs: number) => Promise<Value>) {
  let tries = 0
  return expect.poll(() => attempt(500 * 2 ** tries++), { timeout: CAPS.timeoutMs })
}

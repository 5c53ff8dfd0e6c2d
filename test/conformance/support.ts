import { fileURLToPath } from 'node:url'
import { loadSuite } from '../../src/conformance/suite.js'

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

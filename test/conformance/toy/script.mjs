import { createContext, runInContext } from 'node:vm'
import { fault } from './fault.mjs'

const STRING = /'[^'\n]*'/g

export function refusalOf(script) {
  if (fault('import-fails-late')) return undefined
  const code = fault('check-reads-strings') ? script : script.replace(STRING, '')
  return /\bimport\s*\(/.test(code) ? 'import-forbidden' : undefined
}

// Its text runs in the script's realm.
function poison(has) {
  const refuse = () => {
    throw new Error('Not allowed.')
  }
  const Real = Date
  const Poisoned = new Proxy(Real, {
    apply: refuse,
    construct: (_, parts) => (parts.length > 0 ? new Real(...parts) : refuse()),
  })
  globalThis.Date = Poisoned
  if (!has('live-clock')) Real.now = refuse
  if (!has('clock-behind-constructor')) Real.prototype.constructor = Poisoned
  if (!has('live-dice')) Math.random = refuse
}

export async function evaluate(script, globals) {
  const context = createContext(globals, { codeGeneration: { strings: fault('eval-works') } })
  runInContext(`(${poison})`, context)(fault)
  const mode = fault('sloppy-mode') ? '' : "'use strict';"
  return runInContext(`(async () => { ${mode} ${script.replace('export ', '')}\n})()`, context)
}

// Starts sandboxes. That is nearly all that a run costs, so one can be started ahead. To guard against one script
// leaving something for the next, each serves one run and no more, and only a run that wants the same confinement.

import { findPrograms } from '../common/programs.js'
import { messageOf, printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { DEFAULT_LIMITS } from '../contract/limits.js'
import { shortageIn } from '../process/shortage.js'
import type { SandboxSpec } from './confinement.js'
import { findRuntime } from './runtime.js'
import { SandboxProcess } from './sandbox-process.js'

export interface SandboxNeeds {
  node?: string
  cwd: string
  memoryMb: number
}

export interface Spare {
  question: string
  spec: SandboxSpec
  sandbox: SandboxProcess
}

let spare: Spare | undefined
/** Specs that started only without bubblewrap. The fault may pass, so each is forgotten after a while. */
const unwrappable = new Set<string>()
const RETRY_BUBBLEWRAP_MS = 60_000

/** All that the search for a runtime depends on, beside the disk. */
function questionOf({ node, cwd, memoryMb }: SandboxNeeds): string {
  const { PATH, CORDON_NODE, XDG_CACHE_HOME } = process.env
  return JSON.stringify([node, cwd, memoryMb, PATH, CORDON_NODE, XDG_CACHE_HOME])
}

function spareFor(spec: SandboxSpec): SandboxProcess | undefined {
  return spare?.sandbox.alive && JSON.stringify(spare.spec) === JSON.stringify(spec) ? spare.sandbox : undefined
}

function specFor(needs: SandboxNeeds): SandboxSpec {
  // The search was made when the spare was launched.
  const known = spare?.sandbox.alive && spare.question === questionOf(needs) ? spare.spec : undefined
  if (known && !unwrappable.has(JSON.stringify(known))) return known
  const bubblewrap = process.platform === 'linux' ? findPrograms('bwrap', needs.cwd)[0] : undefined
  const spec = { ...findRuntime(needs), memoryMb: needs.memoryMb, bubblewrap }
  return unwrappable.has(JSON.stringify(spec)) ? { ...spec, bubblewrap: undefined } : spec
}

/** Starts a sandbox for the next run to take. It never keeps this process alive, and never throws. */
export function prestartSandbox(given?: SandboxNeeds): Spare | undefined {
  try {
    const needs = given ?? { cwd: process.cwd(), memoryMb: DEFAULT_LIMITS.memoryMb }
    const spec = specFor(needs)
    if (spareFor(spec)) return spare
    spare?.sandbox.close()
    spare = { question: questionOf(needs), spec, sandbox: new SandboxProcess(spec) }
    spare.sandbox.hold(false)
  } catch {
    // The run that needs a sandbox meets the same fault, and reports it.
  }
  return spare
}

/** Ends the sandbox that waits, if one does. */
export function dismissSpare(): void {
  spare?.sandbox.close()
  spare = undefined
}

/** Takes over the spare of another copy of this module. */
export function adoptSpare(started: Spare | undefined): void {
  spare ??= started
}

function claim(spec: SandboxSpec, stop: AbortSignal | undefined): SandboxProcess {
  stop?.throwIfAborted()
  const waiting = spareFor(spec)
  if (waiting) spare = undefined
  try {
    const sandbox = waiting ?? new SandboxProcess(spec)
    sandbox.hold(true)
    const close = (): void => sandbox.close()
    stop?.addEventListener('abort', close)
    void sandbox.started.then(() => stop?.removeEventListener('abort', close))
    return sandbox
  } catch (error) {
    throw cordonError('sandbox-unavailable', `The sandbox could not be started: ${messageOf(error)}.`)
  }
}

/** A started sandbox that no script has touched. Throws `runtime-missing` or `sandbox-unavailable`. */
export async function takeSandbox(needs: SandboxNeeds, stop?: AbortSignal): Promise<SandboxProcess> {
  const spec = specFor(needs)
  let sandbox = claim(spec, stop)
  if (await sandbox.started) return sandbox
  // Bubblewrap is often installed where it may not make namespaces. The outcome says whether it was on.
  // A shortage is no reason to do without it.
  if (spec.bubblewrap && !shortageIn(await sandbox.gone)) {
    sandbox = claim({ ...spec, bubblewrap: undefined }, stop)
    if (await sandbox.started) {
      const key = JSON.stringify(spec)
      unwrappable.add(key)
      setTimeout(() => unwrappable.delete(key), RETRY_BUBBLEWRAP_MS).unref()
      return sandbox
    }
  }
  const stderr = await sandbox.gone
  const cause = printableLine(/^\w*Error: .*/m.exec(stderr)?.[0] ?? stderr, 400) || 'it gave no reason'
  const lacking = shortageIn(stderr)
  const fix = lacking
    ? `This machine is short of ${lacking}. Free some, or raise the limit.`
    : 'Run `cordon setup`, or name a Node.js 24 in CORDON_NODE.'
  throw cordonError('sandbox-unavailable', `The sandbox did not start on ${spec.node} (${cause}). ${fix}`)
}

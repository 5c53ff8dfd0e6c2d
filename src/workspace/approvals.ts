import { existsSync } from 'node:fs'
import { join } from 'node:path'
import type { BackendConfig } from '../backends/config.js'
import { sha256Of } from '../common/digest.js'
import { isObject } from '../common/json.js'
import { isInMissingHome } from '../common/locations.js'
import { replaceFile } from '../common/replace-file.js'
import { projectRoot, realPath, stateDirs, stateHome } from '../policy/folders.js'
import type { RunPlan } from '../run/options.js'
import type { Layer } from './settings/schema.js'

/** The plan's fingerprint knows the back end by name alone. Its command, address and routes matter as much. */
function approvalFile(plan: RunPlan, backend: BackendConfig): string {
  const key = sha256Of(JSON.stringify([plan.fingerprint, backend], sortKeys))
  return join(stateDirs().approvals, `${key}.json`)
}

/** A replacer that makes equal values give equal JSON. */
export function sortKeys(_key: string, value: unknown): unknown {
  if (!isObject(value)) return value
  return Object.fromEntries(Object.entries(value).sort(([left], [right]) => (left < right ? -1 : 1)))
}

/** Whether the operator has answered "always" to exactly this. */
export function isApproved(plan: RunPlan, backend: BackendConfig): boolean {
  return existsSync(approvalFile(plan, backend))
}

/** Records an "always". The file's content is for whoever looks for one to withdraw, by deleting it. */
export function rememberApproval(plan: RunPlan, backend: BackendConfig): void {
  const { filename, report } = plan.script
  const record = { script: filename, sha256: report.sha256, project: plan.cwd, backend: backend.name, at: new Date() }
  replaceFile(approvalFile(plan, backend), `${JSON.stringify(record, null, 2)}\n`)
  if (plan.policy.trustProject) rememberTrust(plan.cwd)
}

// Projects for which the operator has answered "always" under --trust-project.

function trustFile(cwd: string): string {
  const key = sha256Of(realPath(projectRoot(cwd)))
  return join(stateDirs().approvals, `trust-${key.slice(0, 32)}.json`)
}

/** The file's content is for whoever looks for one to withdraw, by deleting it. */
function rememberTrust(cwd: string): void {
  replaceFile(trustFile(cwd), `${JSON.stringify({ trusted: projectRoot(cwd), at: new Date() }, null, 2)}\n`)
}

/** The weakest of the operator's settings. */
export function rememberedTrust(cwd: string): Layer[] {
  const source = isInMissingHome(stateHome()) ? undefined : trustFile(cwd)
  return source && existsSync(source) ? [{ source, settings: { policy: { trustProject: true } } }] : []
}

// An attempt's first events: what it is, and what has changed since the last one.

import { targetKey } from '../check/target-key.js'
import type { Code } from '../contract/error-codes.js'
import { EVENT_FORMAT, type RunStarted } from '../contract/events.js'
import type { ContainmentLayer } from '../contract/outcome.js'
import { originOf } from '../journal/calls.js'
import { type History, sourcesFor } from '../journal/history.js'
import { originDigest } from '../journal/project.js'
import type { RunContext } from './context.js'
import type { Prepared } from './plan.js'
import { reuseRule, unknownOptions } from './settings.js'
import { isUnmetNeed } from './unmet-needs.js'

export function recordOpening(
  run: RunContext,
  { plan, diagnostics }: Prepared,
  containment: ContainmentLayer[],
  history?: History,
): void {
  const { runId, attempt, head, options, settings, recorder } = run
  const { script, children, agentTypes, args, cwd, backend, rehearsal, policy, limits } = plan
  const stored = ({ filename, report }: typeof script): RunStarted['script'] => ({ filename, sha256: report.sha256 })
  for (const { report, source } of [script, ...children]) recorder.journal?.storeScript(report.sha256, source)
  const reuse = reuseRule(options, history?.latest.started)
  const started: RunStarted = {
    type: 'run-started',
    format: EVENT_FORMAT,
    ...{ runId, attempt, meta: script.report.meta, script: stored(script) },
    children: Object.fromEntries(children.map((child) => [targetKey(child.target), stored(child)])),
    ...(children.length > 0 && { ownPhases: true }),
    ...{ agentTypes, diagnostics, args, cwd, head, backend, rehearsal, containment },
    ...structuredClone({ policy, limits }),
    lock: structuredClone(settings.lock?.stored),
    budget: settings.budget,
    origin: options.runsDir === undefined ? undefined : originDigest(cwd),
    reuse: history || reuse === 'inputs' ? reuse : undefined,
    hostSettings: options.hostSettings ?? history?.latest.started.hostSettings,
  }
  recorder.emit(started)
  for (const message of unknownOptions(options)) recorder.warn('option-ignored', message)
  for (const message of plan.warnings ?? []) recorder.warn(isUnmetNeed(message) ? 'unmet-need' : 'policy', message)
  const isChecked = reuse === 'inputs' && options.backend.traits?.describe !== undefined
  if (reuse === 'inputs' && !isChecked && !rehearsal) {
    const effect = history
      ? 'saved results are kept unchecked, as by --reuse independent'
      : '--reuse inputs reuses nothing'
    recorder.warn('inputs-unchecked', `This back end does not say what its agents read, so ${effect}.`)
  }
  if (history)
    for (const [code, message] of changesSince(history, plan, started, isChecked)) recorder.warn(code, message)
}

function* changesSince(
  history: History,
  plan: Prepared['plan'],
  now: RunStarted,
  isChecked: boolean,
): Generator<[Code, string]> {
  const { attempts, sources, lastTime } = history
  const was = (sources[0] ?? lastTime).started
  const differs = (field: 'args' | 'policy' | 'children'): boolean =>
    JSON.stringify(was[field]) !== JSON.stringify(now[field])
  if (was.script.sha256 !== now.script.sha256 || differs('children'))
    yield ['script-changed', 'The script has changed since it last ran.']
  if (differs('args')) yield ['args-changed', 'The args have changed since the script last ran.']
  // Each result is held against the project and the policy as they are now.
  if (isChecked) return
  if (differs('policy')) {
    const isBack = sources.some(({ started }) => JSON.stringify(started.policy) === JSON.stringify(now.policy))
    const effect = isBack ? 'only results that were saved under this one are' : 'no saved result is'
    yield ['policy-changed', `The policy has changed, so ${effect} reused.`]
  }
  if (was.rehearsal && !now.rehearsal)
    yield ['was-rehearsal', 'The run was a rehearsal, so none of its answers is reused.']
  // Saved results speak of the project as it was when they were paid for.
  const paidIn = new Set(sourcesFor(history, plan)[0]?.calls.map((call) => originOf(call).attempt))
  const seen = attempts.findLast(({ started }) => paidIn.has(started.attempt))?.started ?? was
  if (seen.cwd !== now.cwd)
    yield [
      'project-moved',
      `The project's folder has moved from ${seen.cwd} to ${now.cwd}. Saved results speak of the old one.`,
    ]
  if (seen.head !== now.head) {
    const short = (head: string | undefined): string => head?.slice(0, 12) ?? 'no commit'
    yield [
      'head-moved',
      `HEAD has moved from ${short(seen.head)} to ${short(now.head)}. Saved results speak of the old code.`,
    ]
  }
}

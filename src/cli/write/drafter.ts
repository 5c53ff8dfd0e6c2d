import { GUIDELINE_AGENTS, loadAuthoringGuide, type SizeGuideline, sizeGuidelineText } from '../../authoring/guide.js'
import { checkWorkflow } from '../../check/check.js'
import { clip, count, printableLine } from '../../common/text.js'
import { addUsage, totalTokens } from '../../common/usage.js'
import { CordonError, cordonError } from '../../contract/errors.js'
import { DEFAULT_POLICY } from '../../contract/policy.js'
import type { Diagnostic, ScriptSource } from '../../contract/script.js'
import type { Usage } from '../../contract/usage.js'
import { rehearse } from '../../operator/approval.js'
import { outcomeOfFault, withStopSignal } from '../../operator/exit.js'
import { ensureRuntime } from '../../operator/first-use.js'
import { hostRun } from '../../operator/live/host.js'
import { tell } from '../../operator/output.js'
import { loadRunOptions, type RunSetup } from '../../operator/run-setup.js'
import { NO_FURTHER_GRANTS } from '../../policy/keys.js'
import type { RunOptions } from '../../run/options.js'
import { planWorkflow } from '../../run/plan.js'
import { formatUsage } from '../../views/text/figures.js'
import { lineProgress } from '../../views/text/progress.js'
import { keepScript } from '../editor.js'

const MOST_DRAFTS = 4

/** Each draft is a run of this, which gives it the back-off, stall restarts, caps and accounting of any other. */
const DRAFTING_WORKFLOW = `export const meta = { name: 'cordon-write', description: 'Drafts a workflow script' }
return agent(args, { label: 'draft' })
`

/** Has the back end write scripts. All its drafts together stay under the run's token and cost caps. */
export class Drafter {
  private spent: Usage = {}

  constructor(private readonly setup: RunSetup) {}

  /** Gives a script that passes the check and a rehearsal. It is kept in a file, as it was paid for. */
  write(task: string, feedback?: Feedback): Promise<ScriptSource> {
    return withStopSignal(async (signal) => {
      const options = { ...(await loadRunOptions(this.setup)), signal }
      try {
        if (options.backend.traits?.rehearsal) {
          throw cordonError('usage', 'A rehearsal cannot write a script. Choose a real back end with --backend.')
        }
        await ensureRuntime(this.setup.options.cwd, signal)
        return await this.draftUntilSound(task, options, feedback)
      } finally {
        await options.backend.traits?.close?.()
      }
    })
  }

  private async draftUntilSound(task: string, options: RunOptions, first?: Feedback): Promise<ScriptSource> {
    let feedback = first
    let runnable: ScriptSource | undefined
    for (let round = 1; ; round++) {
      tell(`Writing draft ${round} on ${this.setup.backend.name}…`)
      const script = keep(
        await extractScript(await this.ask(await draftingPrompt(task, this.setup, feedback), options)),
      )
      const { faults, doubts } = await reviewDraft(script, options, this.setup.guideline)
      if (options.signal?.aborted) throw cordonError('stopped', `Stopped. The draft is in ${script.filename}.`)
      const remarks = [...faults, ...doubts]
      for (const remark of remarks.slice(0, 5)) tell(`  ${printableLine(remark, 300)}`)
      // Doubts are raised once: the author may have its reasons, and the operator will see the script.
      const settled = faults.length === 0 && (doubts.length === 0 || runnable !== undefined)
      if (faults.length === 0) runnable = script
      if (runnable && (settled || round === MOST_DRAFTS)) {
        tell(
          `Written in ${[count(round, 'draft'), formatUsage(this.spent)].filter(Boolean).join(', ')}: ${printableLine(runnable.filename, 4096)}`,
        )
        return runnable
      }
      if (round === MOST_DRAFTS) {
        throw cordonError(
          'draft-failed',
          `None of ${MOST_DRAFTS} drafts could run. Reword the task, or fix the last one: ${script.filename}`,
        )
      }
      feedback = { source: script.source, remarks }
    }
  }

  private async ask(prompt: string, options: RunOptions): Promise<string> {
    const { tokens, costUsd } = options.limits ?? {}
    const left = {
      tokens: tokens && tokens - (totalTokens(this.spent) ?? 0),
      costUsd: costUsd && costUsd - (this.spent.costUsd ?? 0),
    }
    if (Object.values(left).some((amount) => amount !== undefined && amount <= 0)) {
      throw cordonError('draft-failed', `Drafts have used up the cap: ${formatUsage(this.spent)}. Raise it to go on.`)
    }
    const describe = lineProgress()
    const { result, error, failures, usage } = await hostRun(DRAFTING_WORKFLOW, {
      ...options,
      runsDir: this.setup.options.runsDir,
      filename: 'cordon-write.js',
      args: prompt,
      // Nothing has been approved yet, so the author may only read.
      policy: {
        ...options.policy,
        ...DEFAULT_POLICY,
        ...NO_FURTHER_GRANTS,
        trustProject: options.policy?.trustProject,
      },
      limits: { ...options.limits, ...left },
      // The operator is told only why a draft is slow in coming.
      onShortEvent: (event) => (event.type === 'backoff' || event.type === 'warning') && describe(event),
    }).outcome
    this.spent = addUsage(this.spent, usage)
    if (typeof result === 'string') return result
    if (error) throw new CordonError(error.code, error.message)
    throw cordonError('draft-failed', `The back end wrote no draft: ${failures[0]?.message}`)
  }
}

function keep(source: string): ScriptSource {
  return { source, filename: keepScript('drafts', source) }
}

/** What is wrong with a draft, in words for its author. */
interface DraftReview {
  /** It cannot run like this. */
  faults: string[]
  /** It can run, but should be better. */
  doubts: string[]
}

/** Checks and rehearses a draft. No agent runs. */
async function reviewDraft(
  { source, filename }: ScriptSource,
  options: RunOptions,
  guideline: SizeGuideline = 'medium',
): Promise<DraftReview> {
  const plan = await planWorkflow(source, { ...options, filename }).catch((error: unknown) => {
    if (error instanceof CordonError) return error
    throw error
  })
  if (plan instanceof CordonError) {
    const { diagnostics } = outcomeOfFault(plan)
    return { faults: diagnostics.length > 0 ? diagnostics.map(describe) : [plan.message], doubts: [] }
  }

  const { status, error, agents, failures } = await rehearse(plan, options)
  if (status === 'refused' && error) throw new CordonError(error.code, error.message)
  const faults =
    status === 'failed' && error
      ? [`A rehearsal with made-up answers failed${error.line ? ` at line ${error.line}` : ''}: ${error.message}`]
      : []
  if (agents.total > plan.limits.agents)
    faults.push(`A rehearsal called more than the cap of ${count(plan.limits.agents, 'agent')}.`)

  const thrown = failures.flatMap((failure) =>
    failure.cause === 'threw' ? [`In a rehearsal, a thunk or stage threw: ${failure.message}`] : [],
  )
  const doubts = [...plan.script.report.diagnostics.map(describe), ...[...new Set(thrown)].slice(0, 5)]
  const most = GUIDELINE_AGENTS[guideline]
  if (most !== undefined && agents.total >= most) {
    doubts.push(`A rehearsal called ${count(agents.total, 'agent')}, and the guideline is fewer than ${most}.`)
  }
  if (status === 'completed' && agents.total === 0) doubts.push('A rehearsal called no agent.')
  return { faults, doubts }
}

function describe({ line, column, message, mend }: Diagnostic): string {
  return `Line ${line}, column ${column}: ${message}${mend ? ` ${mend}` : ''}`
}

const ARGS_SHOWN = 4000
const SCRIPT_SHOWN = 100_000

const POWERS = {
  read: 'read the project, but not change it or run commands',
  write: 'read and change the files of the project, but not run commands',
  shell: 'read and change the files of the project, and run commands',
}

/** The last draft, and why another is wanted. */
interface Feedback {
  source: string
  remarks: string[]
}

/** Asks for a script. The guide comes first, so that every draft shares a cached prefix. */
async function draftingPrompt(task: string, { options, guideline }: RunSetup, feedback?: Feedback): Promise<string> {
  const { args, policy, agentTypes = [], strict } = options
  return [
    'Write a workflow script for the task below. Do not do the task yourself: the agents that your script calls will.',
    `<guide>\n${await loadAuthoringGuide()}</guide>`,
    sizeGuidelineText(guideline),
    `The script's agents may ${POWERS[policy?.allow ?? 'read']}${policy?.run ? ', and run commands such as git and the tests inside a wall' : ''}. They have ${policy?.network ? '' : 'no '}web tools.`,
    agentTypes.length > 0 && `Agent types beside the built-in ones: ${agentTypes.map(({ name }) => name).join(', ')}.`,
    strict && 'Use only agent, parallel, pipeline and args: no phase(), log(), console, budget or workflow().',
    args === undefined ? '`args` will be undefined.' : `\`args\` will be: ${clip(JSON.stringify(args), ARGS_SHOWN)}`,
    `<task>\n${task}\n</task>`,
    feedback && `Your last draft:\n<draft>\n${clip(feedback.source, SCRIPT_SHOWN)}</draft>`,
    feedback && `Write it again, and deal with this:\n${feedback.remarks.map((remark) => `- ${remark}`).join('\n')}`,
    'Reply with the whole script in one JavaScript code fence, beginning with `export const meta`, and nothing else.',
  ]
    .filter(Boolean)
    .join('\n\n')
}

const FENCE = /^`{3,}[\w-]*[ \t]*$/
const MOST_ENDS_TRIED = 10

/** The script in a model's reply, which may have put it in a code fence, with words around it. */
export async function extractScript(reply: string): Promise<string> {
  const lines = reply.trim().split(/\r?\n/)
  const fences = lines.flatMap((line, at) => (FENCE.test(line) ? [at] : []))
  const meta = lines.findIndex((line) => line.startsWith('export const meta'))
  const opening = meta === -1 ? fences[0] : fences.findLast((at) => at < meta)
  const between = (from: number, to?: number): string => `${lines.slice(from, to).join('\n')}\n`
  if (opening === undefined) return between(0)
  // A prompt in the script can hold a fence too, so the script ends at the first one where it parses.
  const candidates = fences
    .filter((at) => at > opening)
    .slice(0, MOST_ENDS_TRIED)
    .map((at) => between(opening + 1, at))
  for (const candidate of candidates) {
    const { diagnostics } = await checkWorkflow(candidate)
    if (!diagnostics.some(({ code }) => code === 'syntax-error')) return candidate
  }
  return candidates[0] ?? between(opening + 1)
}

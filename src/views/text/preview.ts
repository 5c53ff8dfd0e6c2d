import { count, printableLine } from '../../common/text.js'
import { addUsage } from '../../common/usage.js'
import type { RerunReason } from '../../contract/events.js'
import type { PreviewedCall } from '../../journal/forecast.js'
import type { ResumePreview, RunPreview } from '../../run/preview.js'
import { formatUsage } from './figures.js'
import { renderTable } from './layout.js'

/** Of each list, in a brief preview. */
const BRIEFLY = 10

const WHY: Record<RerunReason, string> = {
  new: 'new',
  changed: 'changed',
  failed: 'failed last time',
  unfinished: 'had not finished',
  'after-rerun': 'follows a rerun',
  asked: 'you asked',
  'input-changed': 'input changed',
  unchecked: 'cannot be checked',
}

/** What a resume would do. A `brief` one leaves out the reused calls, and most of a long list. */
export function renderPreview(preview: RunPreview | ResumePreview, length: 'whole' | 'brief'): string[] {
  const { reuse, reused, rerun, later, expected, ending } = preview
  const section = (heading: string, calls: PreviewedCall[]): string[] =>
    calls.length === 0 ? [] : [`${heading} (${calls.length}):`, ...renderCalls(calls, length)]
  const laterReruns = later.filter(({ reason }) => reason !== undefined)
  const paidFor = [...rerun, ...laterReruns]
  const writers = paidFor.filter(({ canWrite, worktree }) => canWrite && !worktree).length
  const halfDone = paidFor.filter((call) => call.halfDone).length
  const saved = reuse === 'inputs' && formatUsage(reused.reduce((sum, call) => addUsage(sum, call.usage), {}))
  const cost = formatUsage(expected.usage)
  return [
    ...(length === 'whole' ? section('Reused', reused) : []),
    ...section('Runs', rerun),
    ...section('Came later last time, and may follow', length === 'whole' ? later : laterReruns),
    `With --reuse ${reuse}, ${count(reused.length, 'result is', 'results are')} reused and ` +
      `${laterReruns.length > 0 ? 'about ' : ''}${count(expected.agents, 'agent runs', 'agents run')}` +
      `${cost && `, which used ${cost} last time`}.`,
    saved && `What is reused cost ${saved}.`,
    !ending && 'What the script calls after a fresh result cannot be seen from here.',
    ending?.error && `The script would end before any agent starts: ${printableLine(ending.error.message, 400)}`,
    writers > 0 &&
      `${count(writers, 'agent')} that will run can write in the project, and may repeat what was done before.`,
    halfDone > 0 &&
      `${count(halfDone, 'agent')} ended part-way, and may have left half the edits. Look before you resume.`,
    'runId' in preview && renderRules(preview),
    renderOffer(preview),
  ].filter((line) => typeof line === 'string' && line !== '') as string[]
}

/** Both counts, when `independent` would run fewer, and the command for it unless it is the rule already. */
export function renderRules({ runId, reuse, rules }: ResumePreview): string | undefined {
  if (!rules) return undefined
  const counts = `A resume runs ${count(rules.prefix, 'agent')} with --reuse prefix, and ${rules.independent} with --reuse independent.`
  return reuse === 'independent' ? counts : `${counts}\nFor the fewer: cordon resume ${runId} --reuse independent`
}

function renderOffer({ withInputs }: RunPreview): string | undefined {
  if (!withInputs) return undefined
  const { reused, agents } = withInputs
  return `With --reuse inputs, ${count(reused, 'result')} would be reused and about ${count(agents, 'agent')} would run.`
}

function renderCalls(calls: PreviewedCall[], length: 'whole' | 'brief'): string[] {
  // What can do harm is never the part that is left out.
  const risk = ({ halfDone, canWrite }: PreviewedCall): number => Number(halfDone) + Number(canWrite)
  const shown = length === 'whole' ? calls : calls.toSorted((left, right) => risk(right) - risk(left)).slice(0, BRIEFLY)
  const rows = shown.map((call) => [
    `  #${call.agentId}`,
    printableLine(call.label || call.prompt, 48),
    call.reason ? WHY[call.reason] + (call.input ? `: ${printableLine(call.input, 100)}` : '') : 'saved',
    formatUsage(call.usage),
    renderReach(call),
  ])
  const more = calls.length - shown.length
  return [renderTable(rows), ...(more > 0 ? [`  and ${more} more, which --dry-run lists`] : [])]
}

function renderReach({ reason, canWrite, worktree, halfDone }: PreviewedCall): string {
  if (halfDone) return 'can write; may have left half its edits'
  if (!reason || !canWrite) return ''
  return worktree ? 'can write, in a worktree' : 'can write'
}

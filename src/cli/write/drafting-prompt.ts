import { loadAuthoringGuide, sizeGuidelineText } from '../../authoring/guide.js'
import { checkWorkflow } from '../../check/check.js'
import { clip } from '../../common/text.js'
import type { RunSetup } from '../../operator/run-setup.js'

const ARGS_SHOWN = 4000
const SCRIPT_SHOWN = 100_000

const POWERS = {
  read: 'read the project, but not change it or run commands',
  write: 'read and change the files of the project, but not run commands',
  shell: 'read and change the files of the project, and run commands',
}

/** The last draft, and why another is wanted. */
export interface Feedback {
  source: string
  remarks: string[]
}

/** Asks for a script. The guide comes first, so that every draft shares a cached prefix. */
export async function draftingPrompt(
  task: string,
  { options, guideline }: RunSetup,
  feedback?: Feedback,
): Promise<string> {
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

import { checkWorkflow } from '../../check/check.js'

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

// The host's side of `agent({ schema })`: finding the JSON in an answer, and asking again. An answer is untrusted, so
// each search is bounded, and the schema itself is applied in the sandbox.

import { jsonExcess } from '../common/json.js'
import { jsonFault } from '../common/json-file.js'
import { SIZES } from '../common/sizes.js'
import { clip } from '../common/text.js'
import type { Json } from '../contract/json.js'

const FENCE = '```'
// JSON holds no raw line break inside a string, so a fence that starts or ends a line is never part of it.
const FENCE_MARKS = /^[ \t]{0,20}[`~]{3,9}(?:[ \t]{0,20}[a-z][^`{[\r\n]{0,80}$)?|`{3,9}[\w-]{0,20}[ \t]{0,20}$/gim
const FENCES_TRIED = 8
const QUOTED_ANSWER = 64 * 1024
const QUOTED_AROUND = 20

/** Asks the sandbox. `undefined` means that the run ended first. */
export type Validate = (json: string) => Promise<{ problem?: string } | undefined>

/** The whole text, then each fenced block from the last, then all between the outermost fences. */
function candidates(text: string): string[] {
  const blocks: string[] = []
  let opened: number | undefined
  for (const fence of text.matchAll(FENCE_MARKS)) {
    if (opened !== undefined) blocks.push(text.slice(opened, fence.index))
    opened = opened === undefined ? fence.index + fence[0].length : undefined
  }
  if (opened !== undefined) blocks.push(text.slice(opened))
  const outermost = text.slice(text.indexOf(FENCE) + FENCE.length, Math.max(0, text.lastIndexOf(FENCE)))
  const fenced = [...blocks.slice(-FENCES_TRIED).reverse(), outermost]
  return [text, ...new Set(fenced.map((block) => block.replace(/^json[c5]?/i, '')))].map((candidate) =>
    candidate.trim(),
  )
}

/** The value that an answer holds, or what is wrong with it; `undefined` if the run ended first. */
export async function readStructured(
  text: string,
  validate: Validate,
): Promise<{ value: Json } | { problem: string } | undefined> {
  let problem: string | undefined
  const tried = new Set<string>()
  for (const candidate of candidates(text)) {
    if (tried.has(candidate)) continue
    tried.add(candidate)
    const excess = jsonExcess(candidate, SIZES.answer)
    if (excess) {
      problem ??= `the answer ${excess}`
      continue
    }
    const json = normalised(candidate)
    if (json === undefined) continue
    const verdict = await validate(json)
    if (!verdict) return undefined
    if (verdict.problem === undefined) return { value: JSON.parse(json) }
    problem ??= verdict.problem
  }
  return { problem: problem ?? whyNotJson([...tried]) }
}

/** Says what is wrong, and where, in the part of an answer that is most likely meant as JSON. */
function whyNotJson([whole = '', ...blocks]: string[]): string {
  const inWords = whole.slice(Math.max(0, whole.search(/[{[]/)))
  const meant = [whole, ...blocks, inWords].find((text) => /^[{[]/.test(text))
  if (meant === undefined || jsonExcess(meant, SIZES.answer)) return 'the answer is not JSON'
  if (normalised(meant) !== undefined) return 'the answer is not JSON: it has words before the JSON'
  const { offset, position, problem } = jsonFault(meant)
  const [line, column] = position.split(':')
  const near = JSON.stringify(meant.slice(Math.max(0, offset - QUOTED_AROUND), offset + QUOTED_AROUND))
  return `the answer is not JSON: ${problem}, at line ${line}, column ${column} of the JSON, near ${near}`
}

/** What is validated must be what is delivered, and a number such as 1e999 does not survive being written again. */
function normalised(candidate: string): string | undefined {
  try {
    return JSON.stringify(JSON.parse(candidate))
  } catch {
    return undefined
  }
}

/** What to say in the same conversation, and the whole prompt for a back end that cannot continue one. */
export function retryTexts(prompt: string, answer: string, problem: string): { message: string; prompt: string } {
  const message = `Your answer did not fit the schema: ${problem}. Answer again, with only the corrected JSON.`
  return { message, prompt: `${prompt}\n\nYou have already answered:\n\n${clip(answer, QUOTED_ANSWER)}\n\n${message}` }
}

// Guards against a run of nulls that passes for a success. A provider may refuse a whole account with a 400, in words
// that we do not know, and one such refusal looks like the fault of its prompt. Many of the same do not. Refusals cost
// nothing and come sooner than answers, so they are judged only at the end, when every answer has had its chance.
import type { RunError } from '../contract/outcome.js'

/** How many different prompts must get the same refusal: in a run that has no answer at all, and since its last one. */
const PROMPTS = { neverServed: 3, sinceServed: 10 }

const BAD_REQUEST = /\b(HTTP|API Error:) (400|422)\b/
/** Prompts that are built alike can well share one of these. */
const OF_THE_REQUEST =
  /too (long|large|complex|many)|context|tokens|schema|grammar|response_format|(valid|unknown|such) model|model.{0,120}(not found|not exist)/i

/** The prompts that the provider has rejected since it last served a turn. */
export class Rejections {
  private readonly byWords = new Map<string, { message: string; prompts: Set<string> }>()
  private hasServed = false

  served(): void {
    this.hasServed = true
    if (this.byWords.size > 0) this.byWords.clear()
  }

  /** Takes the failure of a call. */
  failed(prompt: string, message: string): void {
    if (!BAD_REQUEST.test(message) || OF_THE_REQUEST.test(message)) return
    // A request's id, or the time, differs in each.
    const words = message.replace(/req_\w+|[\w-]+/g, (word) => (/^req_|\d/.test(word) ? '' : word))
    const same = this.byWords.get(words) ?? { message, prompts: new Set() }
    this.byWords.set(words, same)
    same.prompts.add(prompt)
  }

  /** Why the script's ending cannot be trusted, if the refusals were more likely the account's than the prompts'. */
  verdict(hasSavedAnswers: boolean): RunError | undefined {
    const least = this.hasServed || hasSavedAnswers ? PROMPTS.sinceServed : PROMPTS.neverServed
    const found = [...this.byWords.values()].find(({ prompts }) => prompts.size >= least)
    return (
      found && {
        code: 'provider-refusing',
        message: `The provider refused ${found.prompts.size} different prompts in the same words, and served nothing after them (${found.message}). Check the account and the settings, and then resume.`,
      }
    )
  }
}

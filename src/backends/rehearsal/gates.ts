// Scripts give up on answers such as `{ ok: false }`. Most rehearsed answers let them go on, so that more is rehearsed.
import type { Json } from '../../contract/json.js'
import type { Draft } from './draft.js'

const GO_ON = /^(ok|exists|found|success(ful)?|succeeded|pass(ed|es|ing)?|valid|ready|approved|green)$/
const GIVE_UP = /^(error|fail(ed)?|blocked|blockers|abort(ed)?|refused|missing)$/

/** Whether a word such as `dirExists` or `NOT_FOUND` is good news, bad news, or neither. */
function isGoodNews(name: string): boolean | undefined {
  const words = name
    .slice(-80)
    .split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/)
    .map((word) => word.toLowerCase())
  const last = words.at(-1) ?? ''
  if (!GO_ON.test(last) && !GIVE_UP.test(last)) return undefined
  return GO_ON.test(last) !== (words.includes('not') || words.includes('no'))
}

function favours({ place, attempt, dice }: Draft): boolean {
  return attempt === 0 && place.depth === 1 && dice.between(1, 4) > 1
}

export function makeBoolean(draft: Draft): boolean {
  const news = isGoodNews(draft.place.name)
  return news !== undefined && favours(draft) ? news : draft.dice.flip()
}

/** The members of an `enum` to pick from. */
export function hopefulChoices(choices: Json[], draft: Draft): Json[] {
  const hopeful = choices.slice(0, 20).filter((choice) => typeof choice !== 'string' || isGoodNews(choice) !== false)
  return hopeful.length > 0 && hopeful.length < Math.min(choices.length, 20) && favours(draft) ? hopeful : choices
}

/** For a list such as `missing`. */
export function isBestEmpty(draft: Draft): boolean {
  return isGoodNews(draft.place.name) === false && favours(draft)
}

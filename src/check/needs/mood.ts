// Whether words in a prompt are meant as something to do, or are forbidden or only spoken of. All text is lower-case,
// and no test looks further than a fixed distance.
import { anyOf, END, FORBIDS, FORBIDS_AFTER, FORBIDS_JOINED, RUN, RUN_JOINED, RUN_LAST, START } from './vocabulary.js'

const BEFORE = 120
const AFTER = 40
const LIST_BEFORE = 400
/** What a prompt names this early is its task, and not data that it quotes. */
const OPENING = 200

// A line that ends in one of these words was only wrapped.
const CLAUSE_BREAK =
  /[.;!?]\s|[。；！？]|(?<!\b(?:not|never|run|or|and)|,)\n| [—–] | -- |\b(?:but|then|just|instead(?! of))\b/
const FORBIDDING = new RegExp(`${START}${FORBIDS}${END}|${FORBIDS_JOINED}|\\b(?:no|not) [\`'"]?$`)
const FORBIDDING_AFTER = new RegExp(`^[^,，、]{0,24}?${FORBIDS_AFTER}`)
const FORBIDDING_HEADING =
  /\b(?:not|never|don't|forbidden|prohibited|avoid)(?: \w{1,12}){0,3}\W{0,3}\n(?: {0,8}(?:[-*•]|\d{1,2}[.)]) [^\n]{0,200}\n){0,8} {0,8}(?:[-*•]|\d{1,2}[.)]) [^\n]{0,40}$/
const ORDER = `(?:${START}(?:${RUN}|use|using|via|call|invoke)${END}|${RUN_JOINED})`
const ORDERING = new RegExp(ORDER)
const ORDERING_AFTER = new RegExp(RUN_LAST)
/** As in "do not guess, run the tests", and unlike "do not edit, run tests or commit". */
const NEW_ORDER = new RegExp(
  `(?:[,:()，]| -) ?(?:and |always |only )?(?:you (?:may|can|should|must) )?${ORDER}(?!.*\\bn?or\\b)`,
  'g',
)
const SPOKEN_OF = new RegExp(
  `\\b(?:${anyOf(
    'how_to (?:commands?|steps|instructions|ways?|need(?:ed|s))_to whether_to that which who they we i would',
    '(?:ci|users?|humans?|operator|caller|developers?|orchestrator)(?:_(?:will|can|should|must|may|to|runs?))? mentally',
    'mentions? says? documents? recommends? suggests? (?:here_is|here.s|below_is|given)_the(?:_output_of)?',
  )}) (?:run )?[\`'"]?$`,
)
/** What an audit is to search for. */
const SOUGHT = /\b(?:(?:look|search|scan|grep|watch) for|^ ?flag|detect)\b(?!.*\b(?:run|us(?:e|ing)|with|via|in)\b)/
/** "Never commit without running the tests" asks for them. */
const FORBIDS_OMITTING = /.\b(?:without|skip|forget|before)\b/
/** "This run", and "the following git diff". */
const AS_NOUN = /\b(?:a|an|this|each|per|every|dry|long|test|following)[ -](?:run|git) $/

const CLAUSE_START = new RegExp(
  `(?:^|\\(|[.:;!?,)*-] |\\*\\*|${START}${anyOf('and then please now (?:is|tools?)_to must y e et puis und и')} ) {0,8}$`,
)

export function opensClause(lineBefore: string): boolean {
  return CLAUSE_START.test(lineBefore.slice(-24))
}

function clauseBefore(text: string, start: number): string {
  return (
    text
      .slice(Math.max(0, start - BEFORE), start)
      .split(CLAUSE_BREAK)
      .at(-1) ?? ''
  )
}

function clauseAfter(text: string, end: number): string {
  return text.slice(end, end + AFTER).split(CLAUSE_BREAK, 1)[0] ?? ''
}

export function isMeant(text: string, start: number, end: number): boolean {
  const [before, after] = [clauseBefore(text, start), clauseAfter(text, end)]
  const found = text.slice(start, end)
  if (SPOKEN_OF.test(before.slice(-AFTER)) || FORBIDDING_AFTER.test(after)) return false
  if (SOUGHT.test(before) || AS_NOUN.test(before.slice(-AFTER) + found.slice(0, 4))) return false
  if (/ (?:no|keine?n?|nicht|geen|ikke|inte|pas|aucune?|nothing) /.test(found)) return false
  const forbidding = FORBIDDING.exec(before)
  if (forbidding) {
    if (FORBIDS_OMITTING.test(before.slice(forbidding.index))) return true
    NEW_ORDER.lastIndex = forbidding.index
    return (NEW_ORDER.exec(before + found + after)?.index ?? before.length) < before.length
  }
  return (
    !/^\s*(?:[-*•]|\d+[.)]) /.test(before) ||
    !FORBIDDING_HEADING.test(text.slice(Math.max(0, start - LIST_BEFORE), start))
  )
}

/** Whether a command is ordered, by a word such as "run" or by opening the prompt. */
export function isDirect(text: string, start: number, end: number): boolean {
  if (start === 0 || (start < OPENING && text[start - 1] === '`' && !text.slice(0, start).includes('\n'))) return true
  return ORDERING.test(text.slice(Math.max(0, start - AFTER), start)) || ORDERING_AFTER.test(clauseAfter(text, end))
}

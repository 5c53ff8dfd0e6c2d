// Says so when the policy gives less than a script seems to need. An agent that is told to run `git diff`, and has no
// Bash, finds nothing and reports that, and the run would end as a success.
import { type Claim, couldUse, definitionClaims, toolWants } from '../check/needs/claims.js'
import { flagFor } from '../check/needs/flags.js'
import { isMet } from '../check/needs/met.js'
import { findSigns, type Sign } from '../check/needs/signs.js'
import type { Want } from '../check/needs/vocabulary.js'
import { printableLine } from '../common/text.js'
import type { AgentRequest, BackendTraits } from '../contract/backend.js'
import type { Json } from '../contract/json.js'
import type { Policy, ToolName } from '../contract/policy.js'
import { isBuiltIn } from '../policy/built-in-agents.js'
import { type Ceiling, flagGranting, passesCeiling } from '../policy/grants.js'
import { type Rule, readableRule, wholeDenial } from '../policy/rules.js'

const UNMET = 'The script seems to need'

/** An outcome keeps a warning's words, and not its code. */
export function isUnmetNeed(warning: string): boolean {
  return warning.startsWith(UNMET)
}

interface RunSetting {
  policy: Policy
  traits: BackendTraits
  ceiling: Ceiling
  /** Claude Code's deny rules. */
  inherited: readonly Rule[]
}

const WHAT: Record<Want['need'], (value?: string) => string> = {
  run: () => 'to run commands',
  write: () => 'to change files',
  web: (value) => (value === 'packages' ? 'to install packages' : 'the web'),
  host: (value) => `the host ${value}`,
  outside: (value = '') => `to run ${value.replace(/:\*$/, '')} with your credentials`,
  path: (value) => `the guarded path ${value}`,
  mcp: (value) => `the MCP tools of ${value}`,
  skill: (value) => `the skill ${value}`,
}
const TOOL_OF: Partial<Record<Want['need'], ToolName>> = {
  run: 'Bash',
  outside: 'Bash',
  write: 'Edit',
  web: 'WebFetch',
  host: 'WebFetch',
}

const MOST_OF_ONE_NEED = 5
/** Of a prompt's start, and of its end. The middle of a long one is mostly data. */
const PROMPT_ENDS = 2000
const BATCH = 32
const OPENING = 16
const MOST_OF_ARGS = 50_000
/** Characters of new text that are read: so many at first, and a few more for each call. */
const ALLOWANCE = { first: 100_000, perCall: 100 }
/** Lines of JSON or of a diff. */
const QUOTED_DATA = /^(?:[ \t]*["{[].*|[+-]\S.*|\+.*)$|[{[]".*/gm

function endsOf(prompt: string): string {
  return prompt.length > 2 * PROMPT_ENDS ? `${prompt.slice(0, PROMPT_ENDS)}\n\n${prompt.slice(-PROMPT_ENDS)}` : prompt
}

/** `text` less the lines that it shares with `previous` at its start and its end. Halving leaves the comparing to V8. */
function changedLines(previous: string, text: string): string {
  const longest = (isShared: (length: number) => boolean): number => {
    let length = 0
    for (let step = 4096; step >= 32; step /= 2)
      if (length + step <= text.length && isShared(length + step)) length += step
    return length
  }
  const head = longest((length) => previous.slice(0, length) === text.slice(0, length))
  const tail = longest((length) => previous.slice(-length) === text.slice(-length))
  const end = text.indexOf('\n', text.length - tail)
  return text.slice(text.lastIndexOf('\n', head - 1) + 1, end < 0 ? undefined : end)
}

function nameOf({ agentId, label }: AgentRequest): string {
  return `agent ${agentId}${label ? `, "${printableLine(label, 60)}"` : ''}`
}

/** One run's warnings. Each flag is named once, whether the script's text, its args or a prompt showed the need. */
export class UnmetNeeds {
  private readonly told = new Map<Want['need'], Set<string>>()
  private readonly read = new Set<string>()
  private readonly waiting: { request: AgentRequest; fresh: string }[] = []
  private previous = ''
  private allowance = ALLOWANCE.first

  constructor(private readonly setting: RunSetting) {}

  ofClaims(claims: readonly Claim[]): string[] {
    // One that names its command says most.
    const ranked = claims.toSorted((a, b) => Number(b.value !== undefined) - Number(a.value !== undefined))
    return ranked.flatMap((claim) =>
      this.warning(claim, `${printableLine(claim.file, 300)}:${claim.line}`, claim.excerpt),
    )
  }

  /** Args are as often a subject as an order, and a script that is given "fix the login" may only plan that. */
  ofArgs(args: Json | undefined): string[] {
    const values = [args]
    let text = ''
    for (const value of values) {
      if (text.length >= MOST_OF_ARGS || values.length > MOST_OF_ARGS) break
      if (typeof value === 'string') text += `${value.slice(0, MOST_OF_ARGS)}\n\n`
      else if (value && typeof value === 'object') values.push(...Object.values(value).slice(0, 1000))
    }
    return this.ofText(text, 'its args', ({ need }) => need !== 'write')
  }

  /** A fan-out's prompts share most of their sentences. Each is read once, and past the first calls many at a time. */
  ofCall(request: AgentRequest): string[] {
    const { prompt, definition, toolRules, agentId, agentType } = request
    const warnings: string[] = []
    if (definition && this.isNew(`\0${agentType}`) && !isBuiltIn(definition)) {
      const could = couldUse(undefined, toolRules)
      warnings.push(...this.ofClaims(definitionClaims(definition).filter(({ need }) => could(need))))
    }
    for (const entry of toolRules?.filter((each) => this.isNew(`\0\0${each}`)) ?? [])
      for (const want of toolWants(entry))
        warnings.push(...this.warning(want, `the tools of ${nameOf(request)}`, entry))

    this.allowance += ALLOWANCE.perCall
    const text = endsOf(prompt)
    const sentences = changedLines(this.previous, text).split(/\n|\. /)
    this.previous = text
    const fresh = sentences.filter((sentence) => this.isNew(sentence)).join('\n\n')
    if (fresh !== '') this.waiting.push({ request, fresh })
    return agentId < BATCH || this.waiting.length === BATCH ? [...warnings, ...this.ofWaiting()] : warnings
  }

  /** Of the prompts that have not been read yet. The end of a run asks for it. */
  ofWaiting(): string[] {
    const waiting = this.waiting.splice(0)
    const asksMore = (text: string): boolean =>
      text !== '' && findSigns(text).some((sign) => sign.direct && this.flagLacking(sign))
    if (!asksMore(waiting.map(({ fresh }) => fresh).join('\n\n'))) return []
    return waiting.flatMap(({ request, fresh }) => {
      if (this.allowance < 0 || !asksMore(fresh)) return []
      // Only the whole shows whether those words were quoted or forbidden.
      const text = endsOf(request.prompt)
      this.allowance -= text.length
      const could = couldUse(request.definition, request.toolRules)
      // A finding that one agent passes to the next is full of "fix this".
      const counts = ({ need, start }: Sign): boolean => could(need) && (need !== 'write' || start < OPENING)
      return this.ofText(text, `the prompt of ${nameOf(request)}`, counts)
    })
  }

  private isNew(text: string): boolean {
    if (text.length > this.allowance || this.read.has(text)) return false
    this.allowance -= text.length
    this.read.add(text)
    return true
  }

  private ofText(given: string, where: string, counts: (sign: Sign) => boolean): string[] {
    const text = given.replace(QUOTED_DATA, '')
    return (text === '' ? [] : findSigns(text))
      .filter((sign) => sign.direct && counts(sign))
      .flatMap((sign) => this.warning(sign, where, text.slice(Math.max(0, sign.start - 20), sign.end + 40)))
  }

  /** The flag for a need that the policy does not meet, unless it has been named. */
  private flagLacking(want: Want): string | undefined {
    const { policy, traits } = this.setting
    const isForNamedHost = want.need === 'web' && !want.value && this.told.has('host')
    if (isForNamedHost || isMet(want, policy)) return undefined
    const tool = TOOL_OF[want.need]
    // A back end that is only told the policy has just its three levels and the web.
    const isOnlyTold = !traits.borrowsTools && !traits.rehearsal && want.need !== 'mcp'
    const flag = isOnlyTold ? tool && flagGranting(tool, false) : flagFor(want)
    const told = this.told.get(want.need)
    const isTold = flag === undefined || [...this.told.values()].some((flags) => flags.has(flag))
    return isTold || told?.size === MOST_OF_ONE_NEED ? undefined : flag
  }

  private warning(want: Want, where: string, words: string): string[] {
    const flag = this.flagLacking(want)
    if (flag === undefined) return []
    this.told.set(want.need, (this.told.get(want.need) ?? new Set<string>()).add(flag))
    const { policy, ceiling, inherited } = this.setting
    const tool = TOOL_OF[want.need]
    const rules = [...inherited, ...(policy.deny ?? []).flatMap((text) => readableRule(text) ?? [])]
    const denial = tool && wholeDenial(rules, tool)
    const isPastCeiling =
      want.need === 'outside' ? (ceiling.allow ?? 'shell') !== 'shell' : passesCeiling(ceiling, flag)
    const fix = denial
      ? `The rule ${denial.text} denies it`
      : isPastCeiling
        ? 'The managed settings rule it out'
        : `${flag} would allow it`
    return [
      `${UNMET} ${WHAT[want.need](want.value)}, which the policy does not allow (an estimate, from ${where}: "${printableLine(words, 100)}"). ${fix}.`,
    ]
  }
}

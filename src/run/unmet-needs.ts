// Says so when the policy gives less than a script seems to need. An agent that is told to run `git diff`, and has no
// Bash, finds nothing and reports that, and the run would end as a success.
import { type Claim, couldUse, definitionClaims, toolWants } from '../check/needs/claims.js'
import { flagFor, isLoopback } from '../check/needs/flags.js'
import { findSigns, type Want } from '../check/needs/signs.js'
import type { AgentRequest, BackendTraits } from '../contract/backend.js'
import type { Json } from '../contract/json.js'
import type { Policy, ToolName } from '../contract/policy.js'
import { printableLine } from '../contract/text.js'
import { isBuiltIn } from '../policy/built-in-agents.js'
import { type Ceiling, flagGranting, passesCeiling } from '../policy/grants.js'
import { sharedMcp } from '../policy/mcp-grants.js'
import { matchesWildcards, type Rule, readableRule, wholeDenial } from '../policy/rules.js'

const UNMET = 'The script seems to need'

/** An outcome keeps a warning's words, and not its code. */
export function isUnmetNeed(warning: string): boolean {
  return warning.startsWith(UNMET)
}

export interface Setting {
  policy: Policy
  traits: BackendTraits
  ceiling: Ceiling
  /** Claude Code's deny rules. */
  inherited: readonly Rule[]
}

const WHAT: Record<Want['need'], (value?: string) => string> = {
  run: () => 'to run commands',
  write: () => 'to change files',
  web: (value) => (value ? 'to install packages' : 'the web'),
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
const OPENING = 16
const MOST_OF_ARGS = 50_000
/** Characters of new text that are read: so many at first, and a few more for each call. */
const ALLOWANCE = { first: 100_000, perCall: 100 }
/** Lines of JSON or of a diff. */
const QUOTED_DATA = /^(?:[ \t]*["{[].*|[+-]\S.*|\+.*)$|[{[]".*/gm

/** Roughly whether a pattern of `--allow-path` names a path, a folder above it or something below it. */
function overlaps(pattern: string, path: string): boolean {
  const glob = pattern.replace(/^\.\/|\/$/g, '').replaceAll('**/', '*')
  return matchesWildcards(glob, path) || matchesWildcards(`${glob}/*`, path) || glob.startsWith(`${path}/`)
}

function isMet({ need, value = '' }: Want, policy: Policy): boolean {
  const { allow, network, run, hosts = [], outside = [], paths = [], mcp = [] } = policy
  const isShell = allow === 'shell'
  const command = value.replace(/:\*$/, '')
  const runsOutside = (): boolean =>
    outside.some((rule) => {
      const stem = rule
        .replace(/^bash\(|\)$/gi, '')
        .replace(/[: ]\*$/, '')
        .replace(/^\S*\//, '')
      return command === '' || `${stem} `.startsWith(`${command} `) || `${command} `.startsWith(`${stem} `)
    })
  switch (need) {
    case 'run':
      return isShell || run === true || runsOutside()
    case 'outside':
      return isShell || runsOutside()
    case 'write':
      return allow !== 'read'
    case 'web':
      // Whoever lists hosts has chosen which of the web it gets.
      return network || hosts.length > 0 || (isShell && value !== '')
    case 'host': {
      const name = (host: string): string => host.toLowerCase().replace('localhost', '127.0.0.1').replace(/:\d+$/, '')
      // Commands have a loopback of their own, where they may start the server.
      return (
        isShell ||
        (isLoopback(value) ? run === true : network) ||
        hosts.some((host) => matchesWildcards(name(host), name(value)))
      )
    }
    case 'path':
      return isShell || paths.some((pattern) => overlaps(pattern, value))
    case 'mcp':
      return sharedMcp(mcp, [value]).length > 0
    case 'skill':
      return true
  }
}

/** One run's warnings. Each flag is named once, whether the script's text, its args or a prompt showed the need. */
export class UnmetNeeds {
  private readonly told = new Map<Want['need'], Set<string>>()
  private readonly read = new Set<string>()
  private allowance = ALLOWANCE.first

  constructor(private readonly setting: Setting) {}

  ofClaims(claims: readonly Claim[]): string[] {
    // One that names its command says most.
    const ranked = claims.toSorted((a, b) => Number(b.value !== undefined) - Number(a.value !== undefined))
    return ranked.flatMap(
      (claim) => this.warning(claim, () => `${printableLine(claim.file, 300)}:${claim.line}`, claim.excerpt) ?? [],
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
    return this.ofText(
      text,
      () => 'its args',
      ({ need }) => need !== 'write',
    )
  }

  /** A fan-out's prompts share most of their sentences, and each is read once. */
  ofCall(request: AgentRequest): string[] {
    const { prompt, definition, toolRules, agentId, label, agentType } = request
    const who = (): string => `agent ${agentId}${label ? `, "${printableLine(label, 60)}"` : ''}`
    const warnings: string[] = []
    if (definition && this.isNew(`\0${agentType}`) && !isBuiltIn(definition))
      warnings.push(
        ...this.ofClaims(definitionClaims(definition).filter(({ need }) => couldUse(undefined, toolRules)(need))),
      )
    for (const entry of toolRules?.filter((each) => this.isNew(`\0\0${each}`)) ?? [])
      warnings.push(
        ...toolWants(entry).flatMap((want) => this.warning(want, () => `the tools of ${who()}`, entry) ?? []),
      )

    this.allowance += ALLOWANCE.perCall
    const text =
      prompt.length > 2 * PROMPT_ENDS ? `${prompt.slice(0, PROMPT_ENDS)}\n\n${prompt.slice(-PROMPT_ENDS)}` : prompt
    const fresh = text.split(/\n|\. /).filter((sentence) => this.isNew(sentence))
    if (!findSigns(fresh.join('\n\n')).some((sign) => sign.direct && this.flagLacking(sign))) return warnings
    // Only the whole shows whether those words were quoted or forbidden.
    this.allowance -= text.length
    const could = couldUse(definition, toolRules)
    // A finding that one agent passes to the next is full of "fix this".
    const counts = ({ need, start }: Want & { start: number }): boolean =>
      could(need) && (need !== 'write' || start < OPENING)
    return [...warnings, ...this.ofText(text, () => `the prompt of ${who()}`, counts)]
  }

  private isNew(text: string): boolean {
    if (text.length > this.allowance || this.read.has(text)) return false
    this.allowance -= text.length
    this.read.add(text)
    return true
  }

  private ofText(given: string, where: () => string, counts: (sign: Want & { start: number }) => boolean): string[] {
    const text = given.replace(QUOTED_DATA, '')
    return (text === '' ? [] : findSigns(text))
      .filter((sign) => sign.direct && counts(sign))
      .flatMap((sign) => this.warning(sign, where, text.slice(Math.max(0, sign.start - 20), sign.end + 40)) ?? [])
  }

  /** The flag for a need that the policy does not meet, unless it has been named. */
  private flagLacking(want: Want): string | undefined {
    const { policy, traits } = this.setting
    if (isMet(want, policy)) return undefined
    const tool = TOOL_OF[want.need]
    // A back end that is only told the policy has just its three levels and the web.
    const isOnlyTold = !traits.borrowsTools && !traits.rehearsal && want.need !== 'mcp'
    const flag = isOnlyTold ? tool && flagGranting(tool, false) : flagFor(want)
    const told = this.told.get(want.need)
    const isTold = flag === undefined || [...this.told.values()].some((flags) => flags.has(flag))
    return isTold || told?.size === MOST_OF_ONE_NEED ? undefined : flag
  }

  private warning(want: Want, where: () => string, words: string): string | undefined {
    const flag = this.flagLacking(want)
    if (flag === undefined) return undefined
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
    return `${UNMET} ${WHAT[want.need](want.value)}, which the policy does not allow (an estimate, from ${where()}: "${printableLine(words, 100)}"). ${fix}.`
  }
}

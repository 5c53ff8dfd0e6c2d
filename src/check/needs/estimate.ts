// The estimate of what a script's agents need, from its own text and the definitions that it uses.
import type { AgentDefinition } from '../../contract/policy.js'
import { type Claim, couldUse, type DefinitionSource, definitionClaims, firstFew, withPlanMode } from './claims.js'
import type { Narrowing, Reading } from './reading.js'
import type { Need } from './vocabulary.js'

/** What a script's agents are likely to need, judged from prompts, options and definitions. It can be wrong either way. */
export interface EstimatedNeeds {
  /** They run commands. */
  run: boolean
  /** They change the project. */
  write: boolean
  /** They search the web, or reach hosts that the text does not name, as an install does. */
  web: boolean
  hosts: string[]
  /** Rules for the commands that need the operator's credentials, such as `gh pr view:*`. */
  outside: string[]
  /** Guarded paths, such as `CLAUDE.md`. */
  paths: string[]
  /** Each is `SERVER` or `SERVER__TOOL`. */
  mcp: string[]
  skills: string[]
  /** The agent definitions that were read, by name. */
  definitions: string[]
  /** The lines behind all this: at most 3 for one value, and 100 values of one need. */
  evidence: Claim[]
}

/** The built-in types that change nothing. */
const READERS = /^(Explore|Plan)$/

export function estimateNeeds(reading: Reading | undefined, agentTypes: readonly DefinitionSource[]): EstimatedNeeds {
  if (!reading) return summarise([], [])
  const byName = new Map(agentTypes.toReversed().map((definition) => [definition.name, definition]))
  const abilityOf = ({ tools, disallowedTools = [], agentType = '' }: Narrowing): ((need: Need) => boolean) => {
    const unnamed = {
      name: agentType,
      instructions: '',
      disallowedTools: READERS.test(agentType) ? ['Edit', 'Write'] : [],
    }
    const base: AgentDefinition = withPlanMode(byName.get(agentType) ?? unnamed)
    return couldUse({ ...base, disallowedTools: [...(base.disallowedTools ?? []), ...disallowedTools] }, tools)
  }
  const abilities = new Map(reading.narrowings.map((narrowing) => [narrowing, abilityOf(narrowing)]))
  const own = reading.claims.filter(({ claim: { need }, narrowing }) =>
    narrowing ? (abilities.get(narrowing)?.(need) ?? true) : [...abilities.values()].some((could) => could(need)),
  )
  const used = [...byName.values()].reverse().filter(({ name }) => reading.typeNames.has(name))
  return summarise(
    [...own.map(({ claim }) => ({ ...claim })), ...used.flatMap(definitionClaims)],
    used.map(({ name }) => name),
  )
}

/** What a script and its children need between them. */
export function joinNeeds(all: readonly EstimatedNeeds[]): EstimatedNeeds {
  return summarise(
    all.flatMap(({ evidence }) => evidence),
    all.flatMap(({ definitions }) => definitions),
  )
}

function summarise(claims: Claim[], definitions: string[]): EstimatedNeeds {
  const distinct = new Map(claims.map((claim) => [`${claim.need} ${claim.value} ${claim.line} ${claim.file}`, claim]))
  // Where hosts are named, WebFetch is taken to be for those.
  const namesHosts = claims.some(({ need }) => need === 'host')
  const evidence = [...distinct.values()]
    .filter(({ need, value }) => need !== 'web' || value || !namesHosts)
    .filter(firstFew())
  const has = (wanted: Need): boolean => evidence.some(({ need }) => need === wanted)
  const values = (wanted: Need): string[] =>
    [...new Set(evidence.flatMap(({ need, value }) => (need === wanted && value) || []))].sort()
  return {
    run: has('run'),
    write: has('write'),
    web: has('web'),
    hosts: values('host'),
    outside: values('outside'),
    paths: values('path'),
    mcp: values('mcp'),
    skills: values('skill'),
    definitions: [...new Set(definitions)],
    evidence,
  }
}

// From what the sandbox asked for to what the host will do. The bindings have made these checks already, but the
// sandbox may be lying.

import { resolve } from 'node:path'
import { jsonExcess } from '../common/json.js'
import { SIZES } from '../common/sizes.js'
import { printableLine } from '../common/text.js'
import type { AgentRequest, BackendTraits } from '../contract/backend.js'
import type { JsonSchema } from '../contract/json.js'
import type { AgentDefinition, Policy, ToolName } from '../contract/policy.js'
import type { Checkpoint } from '../journal/checkpoints.js'
import { isUnderCeiling, toolNamesIn, toolsFor } from '../policy/grants.js'
import { isMcpName, mcpToolsFor, sharedMcp, touchesMcp } from '../policy/mcp-grants.js'
import { needsOwnTools } from '../policy/policy.js'
import { flagWith, readableRule } from '../policy/rules.js'
import { isOwnToolName, isToolName, toolsNeeding } from '../policy/tool-names.js'
import type { CallMessage } from '../sandbox/protocol.js'
import { callKey, callPrefix } from './call-key.js'
import type { RunContext } from './context.js'

export interface CallSpec {
  /** Each try takes a copy, and gives it its own `try` and `tryId`. */
  request: AgentRequest
  schemaJson?: string
  stallMs: number
  /** Equal for calls that a resume takes to be the same. */
  key: string
  /** The folder that the call names, as the script gave it. */
  cwd?: string
  /** With `cwd`: the key that the call had in a version that ignored it. */
  keyWithoutCwd?: string
  /** Equal for calls that share a prefix in the provider's prompt cache. */
  prefix: string
  /** The finished turns of an agent that was cut short, to go on from. */
  checkpoint?: Checkpoint
}

/** What follows from a call's options alone, and so is the same all through a fan-out. */
interface Profile extends Pick<CallSpec, 'prefix'>, Pick<AgentRequest, 'model' | 'effort' | 'isolation' | 'mcpTools'> {
  call: CallMessage
  policy: Policy
  definition?: AgentDefinition
  granted: ToolName[]
  limited: ToolName[]
  askable: ToolName[]
}

const sameOptions = (one: CallMessage, other: CallMessage): boolean =>
  one.schemaJson === other.schemaJson &&
  one.model === other.model &&
  one.effort === other.effort &&
  one.agentType === other.agentType &&
  one.isolation === other.isolation &&
  one.tools === other.tools &&
  one.disallowedTools === other.disallowedTools

export class CallSpecifier {
  private last: Profile | undefined
  private readonly protectedFolders: string[] | undefined

  constructor(private readonly run: RunContext) {
    const { runsDir } = run.options
    const paths = [runsDir, run.settings.lock?.file].flatMap((path) => (path === undefined ? [] : resolve(path)))
    this.protectedFolders = paths.length > 0 ? paths : undefined
  }

  /** `undefined` for a call that the bindings would never have sent. */
  specify(call: CallMessage, agentId: number): CallSpec | undefined {
    const { prompt, schemaJson, label, phase, agentType } = call
    const { options, settings, runId, head, ignoresCwd } = this.run
    const cwd = (!ignoresCwd && call.cwd) || undefined
    const schema = schemaJson === undefined ? undefined : parseSchema(schemaJson)
    const { lock } = settings
    const policy = lock ? (lock.phases.get(phase ?? '') ?? lock.elsewhere) : settings.policy
    if (this.last?.policy !== policy || !sameOptions(this.last.call, call)) this.last = this.profileOf(call, policy)
    if (!this.last || schema === null) return undefined
    const { model, effort, isolation, definition, granted, limited, askable, mcpTools, prefix } = this.last
    return {
      // The back end gets its own copy of whatever a later call is judged by.
      request: {
        prompt,
        schema,
        model,
        effort,
        label,
        phase,
        agentType,
        definition: definition && structuredClone(definition),
        isolation,
        head,
        cwd: settings.cwd,
        runId,
        agentId,
        try: 0,
        tryId: '',
        policy: needsOwnTools(policy) ? structuredClone(policy) : { ...policy },
        tools: granted.slice(),
        limitedTools: limited.length > 0 ? limited.slice() : undefined,
        mcpTools: mcpTools?.slice(),
        toolRules: call.tools?.slice(),
        askableTools: askable.slice(),
        protectedFolders: this.protectedFolders?.slice(),
        promptCacheTtl: options.promptCache?.ttl,
      },
      schemaJson,
      stallMs: Math.min(call.stallMs ?? settings.limits.stallMs, 2 ** 31 - 1),
      key: callKey(prefix, prompt, cwd),
      cwd,
      keyWithoutCwd: cwd && callKey(prefix, prompt),
      prefix,
    }
  }

  private profileOf(call: CallMessage, policy: Policy): Profile | undefined {
    const { schemaJson, agentType } = call
    const { options, settings, recorder, head } = this.run
    const named = settings.agentTypes.find(({ name }) => name === agentType)
    const definition = withDenials(named, call)
    const isolation = call.isolation ?? named?.isolation
    const unknownType = agentType !== undefined && !named
    const outsideGit = isolation !== undefined && head === undefined
    if ((unknownType || outsideGit) && !options.backend.traits?.rehearsal) return undefined
    if (unknownType)
      recorder.warn('unknown-agent-type', `There is no agent type "${agentType}". In a real run that call throws.`)
    if (outsideGit)
      recorder.warn(
        'worktree-outside-git',
        "isolation 'worktree' needs a git repository. In a real run that call throws.",
      )

    for (const message of ignoredIn(named, call)) recorder.warn('option-ignored', message)

    const model = call.model ?? definition?.model
    const effort = call.effort ?? definition?.effort
    const tools = toolsFor(policy, definition, call.tools)
    const { borrowsTools, rehearsal } = options.backend.traits ?? {}
    const limited = borrowsTools || rehearsal ? tools.limited : []
    for (const text of [...(call.tools ?? []), ...(definition?.tools ?? [])].filter((name) => /[()]/.test(name))) {
      const rule = readableRule(text)
      if (!rule) recorder.warn('tool-rule', `The rule "${text}" in a list of tools cannot be read, and gives nothing.`)
      else if (rule.tools.some((tool) => tools.limited.includes(tool) && !limited.includes(tool)))
        recorder.warn('tool-rule', `The rule "${text}" gives nothing on a back end that is only told the policy.`)
    }
    const { mcpTools, warnings } = mcpForCall(policy, definition, call, options.backend.traits ?? {})
    for (const message of warnings) recorder.warn('tool-rule', message)
    const askable =
      options.onPermission && !settings.lock
        ? tools.withheld.filter((tool) => isUnderCeiling(this.run.tools.ceiling, tool))
        : []
    const prefix = callPrefix({
      schemaJson,
      model,
      effort,
      isolation,
      toolRules: call.tools,
      denials: definition?.disallowedTools,
      definition: named,
      tools,
      mcpTools,
      policy,
    })
    return {
      call,
      policy,
      model,
      effort,
      isolation,
      definition,
      granted: tools.granted,
      limited,
      askable,
      mcpTools,
      prefix,
    }
  }
}

function parseSchema(json: string): JsonSchema | null {
  try {
    return json.startsWith('{') && !jsonExcess(json, SIZES.schema, SIZES.schemaDepth) ? JSON.parse(json) : null
  } catch {
    return null
  }
}

// What a call and its agent type say of tools beside a plain list, and what in them has no effect.

const CHANGING_TOOLS = toolsNeeding('write', 'shell')

/** The definition with plan mode and the call's own denials among its `disallowedTools`, where every gate looks. */
function withDenials(
  definition: AgentDefinition | undefined,
  { disallowedTools = [] }: CallMessage,
): AgentDefinition | undefined {
  const more = [...disallowedTools, ...(definition?.permissionMode === 'plan' ? CHANGING_TOOLS : [])]
  if (more.length === 0) return definition
  const base = definition ?? { name: 'general-purpose', instructions: '' }
  return { ...base, disallowedTools: [...(base.disallowedTools ?? []), ...more] }
}

const listed = (names: string[]): string => printableLine(names.map((name) => `"${name}"`).join(', '), 500)

function* ignoredIn(definition: AgentDefinition | undefined, call: CallMessage): Generator<string> {
  const type = `The agent type ${listed([definition?.name ?? ''])}`
  if (definition?.ignored?.length) {
    const hint = definition.ignored.some((key) => /^allowed.?tools$/i.test(key))
      ? ' To limit its tools, write "tools".'
      : ''
    yield `${type} has fields that are ignored: ${listed(definition.ignored)}.${hint}`
  }
  for (const [who, lists] of [[type, definition] as const, ['agent()', call] as const]) {
    const lacking = (lists?.tools ?? []).filter(
      (entry) => !isOwnToolName(entry.split('(')[0] as string) && !(isMcpName(entry) && !entry.includes('(')),
    )
    if (lacking.length > 0) yield `${who} lists tools that agents do not have here: ${listed(lacking)}.`
    const unknown = (lists?.disallowedTools ?? []).flatMap(toolNamesIn).filter((name) => !isToolName(name))
    if (unknown.length > 0)
      yield `${who} has names in disallowedTools that are no tool, and deny nothing: ${listed(unknown)}.`
  }
}

/** A call's MCP tools, and what to say of those that it names in vain. */
function mcpForCall(
  policy: Policy,
  definition: AgentDefinition | undefined,
  call: CallMessage,
  { borrowsTools, rehearsal }: BackendTraits,
): { mcpTools?: string[]; warnings: string[] } {
  const warnings = (definition?.mcpServers ?? [])
    .filter((name) => sharedMcp(policy.mcp ?? [], [name]).length === 0)
    .map(
      (name) =>
        `An agent type names the MCP server ${listed([name])}, which needs ${flagWith('--allow-mcp', name, 'server')}.`,
    )
  if (!policy.mcp) return { warnings }
  const given = mcpToolsFor(policy, definition, call.tools)
  // No list of names says "all but this one", or "only those that read".
  const isInPart = (name: string): boolean =>
    definition?.permissionMode === 'plan' ||
    (definition?.disallowedTools ?? []).some((denial) => touchesMcp(denial, name))
  const unheld = borrowsTools || rehearsal ? [] : given.filter(isInPart)
  if (unheld.length > 0)
    warnings.push(
      `An agent that may have only a part of ${listed(unheld)} gets none of it on a back end that is only told the policy. Allow single tools.`,
    )
  return { mcpTools: given.filter((name) => !unheld.includes(name)), warnings }
}

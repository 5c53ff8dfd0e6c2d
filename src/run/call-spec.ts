// From what the sandbox asked for to what the host will do. The bindings have made these checks already, but the
// sandbox may be lying.
import { createHash } from 'node:crypto'
import { resolve } from 'node:path'
import type { AgentRequest } from '../contract/backend.js'
import { type JsonSchema, jsonExcess } from '../contract/json.js'
import { SIZES } from '../contract/limits.js'
import type { AgentDefinition, ToolName } from '../contract/policy.js'
import type { CallMessage } from '../sandbox/protocol.js'
import type { RunContext } from './context.js'
import { toolsFor } from './reach.js'

export interface CallSpec {
  /** Each try takes a copy, and gives it its own `try` and `tryId`. */
  request: AgentRequest
  schemaJson?: string
  stallMs: number
  /** Equal for calls that a resume takes to be the same. It is stored, so what goes into it is part of the format. */
  key: string
  /** Equal for calls that share a prefix in the provider's prompt cache. */
  prefix: string
}

/** What follows from a call's options alone, and so is the same all through a fan-out. */
interface Profile extends Pick<CallSpec, 'prefix'>, Pick<AgentRequest, 'model' | 'effort'> {
  call: CallMessage
  definition?: AgentDefinition
  granted: ToolName[]
  withheld: ToolName[]
}

const sameOptions = (one: CallMessage, other: CallMessage): boolean =>
  one.schemaJson === other.schemaJson &&
  one.model === other.model &&
  one.effort === other.effort &&
  one.agentType === other.agentType &&
  one.isolation === other.isolation &&
  one.tools === other.tools

export class CallSpecifier {
  private last: Profile | undefined
  private readonly protectedFolders: string[] | undefined

  constructor(private readonly run: RunContext) {
    const { runsDir } = run.options
    this.protectedFolders = runsDir === undefined ? undefined : [resolve(runsDir)]
  }

  /** `undefined` for a call that the bindings would never have sent. */
  specify(call: CallMessage, agentId: number): CallSpec | undefined {
    const { prompt, schemaJson, label, phase, agentType, isolation } = call
    const { options, settings, runId, head } = this.run
    const schema = schemaJson === undefined ? undefined : parseSchema(schemaJson)
    if (!this.last || !sameOptions(this.last.call, call)) this.last = this.profileOf(call)
    if (!this.last || schema === null) return undefined
    const { model, effort, definition, granted, withheld, prefix } = this.last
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
        policy: { ...settings.policy },
        tools: granted.slice(),
        askableTools: options.onPermission ? withheld.slice() : [],
        protectedFolders: this.protectedFolders?.slice(),
        promptCacheTtl: options.promptCache?.ttl,
      },
      schemaJson,
      stallMs: Math.min(call.stallMs ?? settings.limits.stallMs, 2 ** 31 - 1),
      key: createHash('sha256').update(prefix).update(prompt, 'utf16le').digest('base64url'),
      prefix,
    }
  }

  private profileOf(call: CallMessage): Profile | undefined {
    const { schemaJson, agentType, isolation } = call
    const { options, settings, recorder, head } = this.run
    const definition = settings.agentTypes.find(({ name }) => name === agentType)
    const unknownType = agentType !== undefined && !definition
    const outsideGit = isolation !== undefined && head === undefined
    if ((unknownType || outsideGit) && !options.backend.traits?.rehearsal) return undefined
    if (unknownType)
      recorder.warn('unknown-agent-type', `There is no agent type "${agentType}". In a real run that call throws.`)
    if (outsideGit)
      recorder.warn(
        'worktree-outside-git',
        "isolation 'worktree' needs a git repository. In a real run that call throws.",
      )

    const model = call.model ?? definition?.model
    const effort = call.effort ?? definition?.effort
    const { granted, withheld } = toolsFor(settings.policy, definition, call.tools)
    const persona = definition && [definition.name, definition.instructions, definition.maxTurns]
    const prefix = JSON.stringify([schemaJson, model, effort, persona, granted, isolation, settings.policy])
    return { call, model, effort, definition, granted, withheld, prefix }
  }
}

function parseSchema(json: string): JsonSchema | null {
  try {
    return json.startsWith('{') && !jsonExcess(json, SIZES.schema, SIZES.schemaDepth) ? JSON.parse(json) : null
  } catch {
    return null
  }
}

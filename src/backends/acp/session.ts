import { realpath } from 'node:fs/promises'
import type { ClientContext, NewSessionResponse, SessionConfigOption } from '@agentclientprotocol/sdk/unstable'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import type { Usage } from '../../contract/usage.js'
import type { Lease } from './agent.js'
import type { Loan } from './lending.js'
import type { Profile } from './profile.js'

/** One conversation with an agent. */
export interface AcpSession {
  id: string
  lease: Lease
  loan: Loan
  /** The totals that the agent last gave for it. */
  spent: Usage
}

/** How agents listed their models before the protocol had configuration options. */
interface ModelList {
  models?: { availableModels?: { modelId: string }[] }
}

/** Opens a session with the call's tools, and its model and effort where the agent offers them. */
export async function openSession(
  lease: Lease,
  loan: Loan,
  profile: Profile,
  request: AgentRequest,
  { report }: BackendContext,
): Promise<AcpSession> {
  const { agentCapabilities } = await lease.agent.ready
  const { agent } = lease.agent.connection
  const opened: NewSessionResponse & ModelList = await agent.request('session/new', {
    cwd: await realpath(lease.agent.folder ?? request.cwd),
    // Also with no tools, so that no server of the user's can stand under this name.
    mcpServers: [loan.server(agentCapabilities?.mcpCapabilities?.http === true)],
  })
  const { sessionId } = opened
  const { model, effort } = request
  let options = opened.configOptions ?? []

  async function choose(category: string, wanted: string): Promise<boolean> {
    const option = options.find((one) => one.category === category)
    const value = option && closest(valuesOf(option), wanted)
    if (!option || value === undefined) return false
    // The efforts on offer can change with the model.
    options = (await agent.request('session/set_config_option', { sessionId, configId: option.id, value }))
      .configOptions
    return true
  }

  const unknown = (what: string, setting: string): void =>
    report({
      type: 'notice',
      message: `The ACP agent offers no ${what}, so its default applies. Map it under "${setting}.acp" in settings.`,
    })
  if (model && !(await choose('model', model)) && !(await chooseListed(agent, opened, model, profile)))
    unknown(`model "${model}"`, 'models')
  if (effort && !(await choose('thought_level', effort))) unknown(`effort "${effort}"`, 'efforts')
  return { id: sessionId, lease, loan, spent: {} }
}

async function chooseListed(
  agent: ClientContext,
  { sessionId, models }: NewSessionResponse & ModelList,
  model: string,
  profile: Profile,
): Promise<boolean> {
  const modelId = profile.takesAnyModel
    ? model
    : closest(models?.availableModels?.map((one) => one.modelId) ?? [], model)
  if (modelId !== undefined) await agent.request('session/set_model', { sessionId, modelId })
  return modelId !== undefined
}

function valuesOf(option: SessionConfigOption): string[] {
  if (option.type !== 'select') return []
  return option.options.flatMap((entry) => ('options' in entry ? entry.options : [entry])).map(({ value }) => value)
}

/** The value of that name, or else the first that has it as a word: `sonnet` finds `anthropic/claude-sonnet-5`. */
function closest(values: string[], wanted: string): string | undefined {
  const name = wanted.toLowerCase()
  return (
    values.find((value) => value.toLowerCase() === name) ??
    values.find((value) =>
      value
        .toLowerCase()
        .split(/[^a-z]+/)
        .includes(name),
    )
  )
}

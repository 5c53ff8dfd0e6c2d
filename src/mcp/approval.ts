import type { ElicitRequestFormParams, Server } from '@modelcontextprotocol/server'
import { rehearse } from '../operator/approval.js'
import { warningLine } from '../operator/output.js'
import type { RunPlan } from '../run/options.js'
import { renderPlan, renderSources } from '../views/text/plan.js'
import { isApproved, rememberApproval } from '../workspace/approvals.js'
import type { PreparedCall } from './prepare.js'

/** A person is reading a script, and the SDK would give up after a minute. */
const PATIENCE_MS = 24 * 3_600_000

// The field is required and has no default, so a client that accepts empty forms by itself approves nothing.
const FORM: ElicitRequestFormParams['requestedSchema'] = {
  type: 'object',
  properties: {
    run: {
      type: 'string',
      title: 'Run this workflow?',
      description:
        '"always" holds for this script, project, back end, policy and limits, with any args. Under --trust-project, it also trusts this project from now on.',
      enum: ['no', 'once', 'always'],
    },
  },
  required: ['run'],
}

/** Takes an earlier "always", or asks the client's user. Throws, with the reason, unless the plan may run. `onAsk` precedes a question. */
export async function askApproval(
  server: Server,
  plan: RunPlan,
  { options, setup, notices }: PreparedCall,
  signal: AbortSignal,
  onAsk: () => void,
): Promise<true> {
  if (plan.rehearsal || isApproved(plan, setup.backend)) return true
  if (!server.getClientCapabilities()?.elicitation?.form) {
    throw new Error(
      'this client cannot ask its user. The user can answer "always" to `cordon run` with the server\'s flags in a terminal, or start the server with --yes.',
    )
  }
  onAsk()
  const message = [
    renderSources(plan),
    ...notices.map(warningLine),
    renderPlan(plan, setup.backend, await rehearse(plan, { ...options, signal })),
  ].join('\n\n')
  const { action, content } = await server.elicitInput(
    { message, requestedSchema: FORM },
    { signal, timeout: PATIENCE_MS },
  )
  const answer = action === 'accept' ? content?.run : undefined
  if (answer === 'always') rememberApproval(plan, setup.backend)
  if (answer === 'once' || answer === 'always') return true
  throw new Error('the user said no, or the client did not ask them. Do not try again unless the user asks.')
}

import { AgentError, type Backend, type Outcome, startWorkflow } from 'cordon'
import { workflowTool } from 'cordon/authoring'
import { acpBackend } from 'cordon/backends/acp'
import { apiBackend } from 'cordon/backends/api'
import { claudeBackend } from 'cordon/backends/claude'
import { codexBackend } from 'cordon/backends/codex'
import { commandBackend } from 'cordon/backends/command'
import { rehearsalBackend } from 'cordon/backends/rehearsal'
import { temporalBackend } from 'cordon/backends/temporal'
import { findWorkflow } from 'cordon/workspace'

export const backends: (Backend | Promise<Backend>)[] = [
  acpBackend(),
  apiBackend({ provider: 'compatible', models: { default: 'local' } }),
  claudeBackend(),
  codexBackend(),
  commandBackend({ command: 'cat' }),
  rehearsalBackend(),
  temporalBackend(),
]

const run = startWorkflow(workflowTool().description, {
  backend: ({ prompt }) => Promise.reject(new AgentError('quota', prompt)),
  findWorkflow: (target) => findWorkflow(target, '.'),
  // @ts-expect-error There is no such policy.
  policy: { allow: 'all' },
})
run.subscribe((event) => {
  if (event.type === 'log') event.text.trim()
  // @ts-expect-error Only some events have text.
  else event.text.trim()
})
export const outcome: Promise<Outcome> = run.outcome

export { type CheckOptions, type CheckReport, checkWorkflow } from './check/check.js'
export type {
  AgentActivity,
  AgentReply,
  AgentRequest,
  Backend,
  BackendContext,
  BackendTraits,
} from './contract/backend.js'
export { AgentError, type AgentErrorKind, CordonError } from './contract/errors.js'
export type { RunEvent } from './contract/events.js'
export type { Json } from './contract/json.js'
export type { Limits } from './contract/limits.js'
export type { Outcome } from './contract/outcome.js'
export type { AgentDefinition, Policy } from './contract/policy.js'
export type { Diagnostic, ScriptSource } from './contract/script.js'
export type { Usage } from './contract/usage.js'
export type { LockOptions, PermissionQuestion, RunOptions, RunPlan, WorkflowRun } from './run/options.js'
export { type PreviewOptions, previewResume, previewRun, type ResumePreview, type RunPreview } from './run/preview.js'
export { lockWorkflow, runWorkflow, startWorkflow } from './run/start.js'
export { type SetUpOptions, setUpRuntime } from './sandbox/setup.js'

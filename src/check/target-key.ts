import type { WorkflowTarget } from '../contract/script.js'

export function targetKey(target: WorkflowTarget): string {
  return 'name' in target ? `name:${target.name}` : `path:${target.scriptPath}`
}

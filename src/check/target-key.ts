// Guards against running another child than the one that was approved. The check, the lock and the run all name a child
// by this key, and its prefix keeps a name from passing for a path.

import type { WorkflowTarget } from '../contract/script.js'

export function targetKey(target: WorkflowTarget): string {
  return 'name' in target ? `name:${target.name}` : `path:${target.scriptPath}`
}

import type { PermissionRequest } from '../contract/backend.js'
import type { ToolName } from '../contract/policy.js'
import type { ToolState } from '../tools/state.js'
import type { RunOptions } from './options.js'
import type { Recorder } from './recorder.js'

/** No, yes for this use, or yes for the rest of the run. */
export type Answer = boolean | 'run'

/** A run's questions to a person. One "allow for this run" also answers all who wait for the same tool. */
export class Permissions {
  private readonly open = new Map<number, { tool: ToolName; answer(given: Answer): void }>()
  private asked = 0

  constructor(
    private readonly options: RunOptions,
    private readonly recorder: Recorder,
    private readonly tools: ToolState,
  ) {}

  /** `answered` is called once. The returned function withdraws the question, which counts as a no. */
  ask(
    { tool, detail, agentId, label }: PermissionRequest & { agentId: number; label?: string },
    answered: (allowed: boolean) => void,
  ): () => void {
    const { options, recorder, tools } = this
    const permissionId = this.asked++
    const withdrawn = new AbortController()
    const confinedForRun = (tool === 'Bash' && options.backend.traits?.borrowsTools) || undefined
    const answer = (given: Answer): void => {
      if (!this.open.delete(permissionId)) return
      const allowed = given === true || given === 'run'
      const forRun = (given === 'run' && !(confinedForRun && tools.ceiling.run === false)) || undefined
      if (forRun) tools.allowedForRun.add(tool)
      recorder.emit({ type: 'permission-answered', agentId, permissionId, allowed, forRun })
      withdrawn.abort()
      answered(allowed)
      if (forRun) for (const other of this.open.values()) if (other.tool === tool) other.answer('run')
    }
    this.open.set(permissionId, { tool, answer })
    recorder.emit({ type: 'permission-asked', agentId, permissionId, tool, detail, confinedForRun })
    const question = { permissionId, agentId, label, tool, detail, ...(confinedForRun && { confinedForRun }) }
    Promise.resolve()
      .then(() => this.open.has(permissionId) && options.onPermission?.(question, { signal: withdrawn.signal }))
      .then(
        (given) => answer(given ?? false),
        () => answer(false),
      )
    return () => answer(false)
  }
}

import { join, relative, resolve, sep } from 'node:path'
import type { AgentRequest, BackendContext } from '../../contract/backend.js'
import { TOOL_NEEDS, type ToolName } from '../../contract/policy.js'
import { pathGuard } from '../../policy/path-guard.js'
import { offeredTools } from './launch.js'
import type { ToolInput } from './messages.js'

/** One use of a tool, as the model asked for it. */
export interface ToolUse {
  id: string
  name: string
  input: ToolInput
}

/** The command, path or address that a use is about. */
export function detailOf({ input }: ToolUse): string {
  const { command, file_path, notebook_path, url, query, pattern } = input
  return String(command ?? file_path ?? notebook_path ?? url ?? query ?? pattern ?? '')
}

function pathsOf({ name, input }: ToolUse): string[] {
  const paths = [input.file_path, input.notebook_path, input.path].filter((path) => typeof path === 'string')
  return name === 'Grep' || name === 'Glob' ? [paths[0] ?? '.'] : paths
}

/** Holds one conversation's tools to the policy, and counts each denial once. */
export class ToolGate {
  private readonly counted = new Set<string>()

  constructor(
    private readonly request: AgentRequest,
    private readonly claudeFolder: string,
  ) {}

  /** Why the use is refused, or `undefined` when it may go ahead. It may wait for a person. */
  async judge(use: ToolUse, context: BackendContext): Promise<string | undefined> {
    const refusal = this.screen(use, context)
    const tool = use.name as ToolName
    if (refusal !== undefined || this.request.tools.includes(tool)) return refusal
    if (await context.askPermission({ tool, detail: detailOf(use) })) return undefined
    // The run has recorded that one.
    this.counted.add(use.id)
    return 'The operator did not allow this.'
  }

  /** Why the use is refused whatever a person might say. */
  screen(use: ToolUse, context: BackendContext): string | undefined {
    const refusal = this.refusalOf(use)
    if (refusal !== undefined) this.count(use, context)
    return refusal
  }

  count(use: ToolUse, { report }: BackendContext): void {
    if (this.counted.has(use.id)) return
    this.counted.add(use.id)
    report({ type: 'denied', tool: use.name, detail: detailOf(use) })
  }

  private refusalOf(use: ToolUse): string | undefined {
    const tool = use.name as ToolName
    if (!offeredTools(this.request).includes(tool)) return `${use.name} is not one of this agent's tools.`
    const access = TOOL_NEEDS[tool]
    if (access !== 'read' && access !== 'write') return undefined
    const guard = pathGuard(this.request.cwd, this.request)
    for (const path of pathsOf(use)) {
      const verdict = guard(path, access)
      if (verdict.allowed || (access === 'read' && this.isOwnOutput(path))) continue
      return `The operator's policy does not let you ${access} ${path}: ${verdict.reason}.`
    }
    return undefined
  }

  /** Claude Code moves a long tool result to a file for the model to read, and itself refuses another session's. */
  private isOwnOutput(path: string): boolean {
    const parts = relative(join(this.claudeFolder, 'projects'), resolve(this.request.cwd, path)).split(sep)
    return !path.includes('..') && parts[0] !== '..' && parts[2] === 'tool-results'
  }
}

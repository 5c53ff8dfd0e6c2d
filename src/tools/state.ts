// Guards against one run's grants, walls or scratch files reaching another. All that a run's tools share is in this
// object, which ends with the attempt.

import { mkdirSync, mkdtempSync, realpathSync, rmdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { ToolName } from '../contract/policy.js'
import type { Ceiling } from '../policy/grants.js'
import type { Inherited } from '../policy/inherited.js'
import type { Library } from './knowledge/library.js'
import { McpPool } from './mcp/pool.js'
import type { SharedState } from './tool.js'

/** What the tools of all a run's agents share. Every run has one, so it loads nothing and touches no file until asked. */
export class ToolState implements SharedState {
  readonly allowedForRun = new Set<ToolName>()
  readonly walls: SharedState['walls'] = new Map()
  readonly traces: SharedState['traces'] = new Map()
  /** By all that decides what is in one. */
  readonly libraries = new Map<string, Library>()
  checksInputs = false
  madeScratch: string | undefined
  readonly mcp: McpPool
  private temporary: string | undefined

  /**
   * `runDir` holds the scratch folder and what commands overwrote. A run that is not journaled has none.
   * `lentServers` are a worker's, and outlive this.
   */
  constructor(
    readonly inherited: Inherited,
    readonly ceiling: Ceiling = {},
    private readonly runDir?: string,
    private readonly lentServers?: McpPool,
  ) {
    this.mcp = lentServers ?? new McpPool(inherited.env)
  }

  scratch(): string {
    const folder = join(this.folder(), 'scratch')
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    this.madeScratch = realpathSync.native(folder)
    return this.madeScratch
  }

  keep(): string {
    return join(this.folder(), 'kept')
  }

  /** Ends the MCP servers, and removes a temporary scratch folder. What was kept of the user's stays. */
  async close(): Promise<void> {
    if (!this.lentServers) await this.mcp.close()
    const { temporary } = this
    if (temporary === undefined) return
    const { removeScratch } = await import('../process/scratch.js')
    try {
      await removeScratch(join(temporary, 'scratch'))
      rmdirSync(temporary)
    } catch {
      // It holds the user's content, and the wall has said where.
    }
  }

  private folder(): string {
    if (this.runDir !== undefined) return this.runDir
    this.temporary ??= mkdtempSync(join(tmpdir(), 'cordon-run-'))
    return this.temporary
  }
}

import { mkdirSync, mkdtempSync, realpathSync, rmdirSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { BackendContext } from '../contract/backend.js'
import type { ToolName } from '../contract/policy.js'
import type { Ceiling } from '../policy/grants.js'
import type { Inherited } from '../policy/inherited.js'
import type { Wall } from '../wall/types.js'
import type { TraceSlot } from './inputs/slot.js'
import type { Library } from './knowledge/library.js'
import { McpPool } from './mcp/pool.js'

/** What the tools of all a run's agents share. Every run has one, so it loads nothing and touches no file until asked. */
export class ToolState {
  /** Tools that a person has allowed for the rest of this attempt. */
  readonly allowedForRun = new Set<ToolName>()
  /** By agent. A wall lasts over the tries of a call, and speaks through the latest. */
  readonly walls = new Map<number, { wall: Wall; report: BackendContext['report'] }>()
  /** By all that decides what is in one. */
  readonly libraries = new Map<string, Library>()
  /** By agent, while its call lasts. */
  readonly traces = new Map<number, TraceSlot>()
  /** Whether the run is under `--reuse inputs`. */
  checksInputs = false
  /** What `scratch` gave, if it has been asked. */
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

  /** The real path of the folder that the run's agents share. */
  scratch(): string {
    const folder = join(this.folder(), 'scratch')
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    this.madeScratch = realpathSync.native(folder)
    return this.madeScratch
  }

  /** Where the wall keeps the user's content that a command overwrote. */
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

// Guards against an MCP server that starts unasked or outlives its run. They start on first use, by the policy's list,
// and one that comes up after the end is closed at once.

import type { Policy } from '../../contract/policy.js'
import type { McpClient } from './client.js'
import type { McpTool } from './servers.js'

/** The MCP servers of a run, or of a worker. Every run has one, so it loads nothing until asked. */
export class McpPool {
  private started: Promise<McpTool[]> | undefined
  private readonly clients: McpClient[] = []
  private isClosed = false

  /** `variables` are what the operator's settings add to the environment. */
  constructor(private readonly variables: Record<string, string>) {}

  /** The first call starts the servers that its policy names. Rejects with `mcp-unavailable`. */
  tools({ mcp = [] }: Policy, cwd: string): Promise<McpTool[]> {
    this.started ??= import('./servers.js').then(({ startServers }) =>
      startServers(mcp, cwd, { ...process.env, ...this.variables }, (client) => {
        this.clients.push(client)
        if (this.isClosed) void client.close()
      }),
    )
    return this.started
  }

  async close(): Promise<void> {
    this.isClosed = true
    await Promise.all(this.clients.map((client) => client.close()))
  }
}

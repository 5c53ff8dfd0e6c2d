import type { Command } from 'commander'
import type { ServerFlags } from '../../mcp/runs.js'
import { addLockedFlag, addReuseFlag, addRunFlags, amount } from '../run-flags.js'

export function addMcpCommand(program: Command): void {
  const command = program
    .command('mcp')
    .description('offer workflows to an agent CLI, as an MCP server on standard input and output')
    .option('-y, --yes', 'run any script without asking')
    // Clients commonly give up on a call after 60 seconds.
    .option('--wait <seconds>', 'how long one call waits for a run', amount({ least: 0, most: 86_400 }), 50)
    .option('--max-runs <number>', 'runs at once', amount(), 4)
  addRunFlags(addLockedFlag(addReuseFlag(command))).action(async (flags: ServerFlags) => {
    await (await import('../../mcp/server.js')).serve(flags, program.version() as string)
  })
}

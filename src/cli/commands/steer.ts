import type { Command } from 'commander'
import type { DriveFlags } from '../run-flags.js'

const RUN = 'its id, the start of its id, or last'
const AGENT = 'its number or its label'

/** The commands that act on a live run from another process. */
export function addSteerCommands(program: Command): void {
  const steer = () => import('../remote/steer.js')
  program
    .command('pause')
    .description('start no new agent in a run; running ones go on')
    .argument('<run>', RUN)
    .action(async (run: string) => (await steer()).pauseRun(run))
  program
    .command('unpause')
    .description('let a paused run go on')
    .argument('<run>', RUN)
    .action(async (run: string) => (await steer()).unpauseRun(run))
  program
    .command('stop')
    .description('stop a run, or one of its agents')
    .argument('<run>', RUN)
    .argument('[agent]', AGENT)
    .action(async (run: string, agent?: string) => {
      const { stopRun, steerAgent } = await steer()
      await (agent === undefined ? stopRun(run) : steerAgent('stop-agent', run, agent))
    })
  program
    .command('rerun')
    .description('start an agent afresh; in a run that has ended, also what depends on it')
    .argument('<run>', RUN)
    .argument('<agent>', AGENT)
    .option('-y, --yes', 'for a run that has ended, do not ask first')
    .option('--json', 'for a run that has ended, print the whole outcome as JSON')
    .action(async (run: string, agent: string, flags: DriveFlags) => (await steer()).rerunAgent(run, agent, flags))
  program
    .command('serve-background', { hidden: true })
    .action(async () => (await import('../remote/background.js')).serveBackground())
}

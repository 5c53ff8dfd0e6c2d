import type { Command } from 'commander'
import type { DriveFlags } from '../../operator/run-flags.js'

const RUN = 'its id, the start of its id, or last'

/** The commands that follow a run from another process. */
export function addWatchCommands(program: Command): void {
  program
    .command('watch')
    .description('follow and steer a run, or look through one that has ended')
    .argument('[run]', `${RUN} (default: the latest that is live, else the last)`)
    .action(async (run?: string) => (await import('../live/watch.js')).watchRun(run))

  program
    .command('wait')
    .description("wait for a run's end, and give its result and exit status")
    .argument('<run>', RUN)
    .option('--json', 'print the whole outcome as one JSON object')
    .option('--fail-on-null', 'exit with 1 if an agent failed or an item was dropped')
    .option('--fail-on-denied', 'exit with 1 if an agent was denied a tool, or tried one that it did not have')
    .action(async (run: string, flags: DriveFlags) => (await import('../live/watch.js')).waitForEnd(run, flags))
}

const AGENT = 'its number or its label'

/** The commands that act on a live run from another process. */
export function addSteerCommands(program: Command): void {
  const steer = () => import('../live/steer.js')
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
    .action(async (run: string, agent?: string) => (await steer()).stop(run, agent))
  program
    .command('rerun')
    .description('start an agent again; in a run that has ended, also what depends on it')
    .argument('<run>', RUN)
    .argument('<agent>', AGENT)
    .option('-y, --yes', 'for a run that has ended, do not ask first')
    .option('--json', 'for a run that has ended, print the whole outcome as JSON')
    .action(async (run: string, agent: string, flags: DriveFlags) => (await steer()).rerunAgent(run, agent, flags))
  program
    .command('serve-background', { hidden: true })
    .action(async () => (await import('../live/background.js')).serveBackground())
}

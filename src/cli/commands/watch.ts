import type { Command } from 'commander'
import type { StoredRun } from '../../journal/runs.js'
import type { DriveFlags } from '../run-flags.js'

const RUN = 'its id, the start of its id, or last'

/** The commands that follow a run from another process. */
export function addWatchCommands(program: Command): void {
  program
    .command('watch')
    .description('follow and steer a run, or look through one that has ended')
    .argument('[run]', `${RUN} (default: the latest that is live, else the last)`)
    .action(async (wanted?: string) => {
      const [{ targetRun }, { watchRun }] = await Promise.all([
        import('../remote/target.js'),
        import('../terminal/watch.js'),
      ])
      const run = await targetRun(wanted)
      if (await watchRun(run)) await conclude(run, {})
    })

  program
    .command('wait')
    .description("wait for a run's end, and give its result and exit status")
    .argument('<run>', RUN)
    .option('--json', 'print the whole outcome as one JSON object')
    .option('--fail-on-null', 'exit with 1 if an agent failed or an item was dropped')
    .option('--fail-on-denied', 'exit with 1 if an agent was denied a tool, or tried one that it did not have')
    .action(async (wanted: string, flags: DriveFlags) => {
      const [{ targetRun }, { runEnd }] = await Promise.all([
        import('../remote/target.js'),
        import('../remote/steer.js'),
      ])
      const run = await targetRun(wanted)
      await runEnd(run.runDir)
      await conclude(run, flags)
    })
}

async function conclude({ runId, runDir }: StoredRun, flags: DriveFlags): Promise<void> {
  const [{ concludeRun }, { latestState }] = await Promise.all([
    import('../drive.js'),
    import('../../run/run-summary.js'),
  ])
  await concludeRun((await latestState(runDir)).outcome(runId), flags)
}

import { type Command, InvalidArgumentError } from 'commander'
import { messageOf } from '../../contract/errors.js'
import { print, printJson, warn } from '../output.js'

const DAY_MS = 86_400_000

export function addUsageCommand(program: Command): void {
  program
    .command('usage')
    .description('show recent tokens and cost, and what they went to')
    .option('--days <number>', 'how far back to look', days, 7)
    .option('--json', 'print the report as one JSON object')
    .action(showUsage)
}

function days(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text)
  throw new InvalidArgumentError('Give a number above zero, such as 30 or 0.5.')
}

async function showUsage(flags: { days: number; json?: boolean }): Promise<void> {
  const [{ listRuns }, { stateDirs }, { UsageLedger }, { renderUsage }] = await Promise.all([
    import('../../journal/runs.js'),
    import('../../policy/folders.js'),
    import('../report/usage.js'),
    import('../report/usage-text.js'),
  ])
  const since = Math.max(0, Date.now() - flags.days * DAY_MS)
  const ledger = new UsageLedger(since)
  for (const { runId, runDir, changedAt } of listRuns(stateDirs().runs)) {
    if (changedAt < since) continue
    await ledger.addRun(runDir).catch((error) => warn(`Run ${runId} is not counted in full: ${messageOf(error)}`))
  }
  if (flags.json) printJson(ledger.report())
  else print(renderUsage(ledger.report(), flags.days))
}

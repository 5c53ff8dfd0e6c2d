import { type Command, InvalidArgumentError } from 'commander'
import { amount } from '../run-flags.js'
import type { PruneFlags } from '../stored/prune.js'

const HOURS = { h: 1, d: 24, w: 7 * 24 }

export function addPruneCommand(program: Command): void {
  program
    .command('prune')
    .description('delete stored runs: by default, those untouched for 30 days')
    .argument('[run...]', 'delete just these')
    .option('--older-than <age>', 'untouched for this long, such as 12h, 7d or 2w', age)
    .option('--keep <number>', 'spare this many of the newest', amount({ least: 0 }))
    .option('--dry-run', 'list them, and delete nothing')
    .option('-y, --yes', 'delete without asking')
    .option('--json', 'print them as a JSON array')
    .action(async (runs: string[], flags: PruneFlags) => (await import('../stored/prune.js')).pruneRuns(runs, flags))
}

/** In milliseconds. There is no `m`, which could mean minutes or months. */
function age(text: string): number {
  const [, number, unit] = /^(\d+(?:\.\d+)?) ?(h|hours?|d|days?|w|weeks?)$/.exec(text.trim().toLowerCase()) ?? []
  if (!unit) throw new InvalidArgumentError('Give hours, days or weeks, such as 12h, 7d or 2w.')
  return Number(number) * HOURS[unit[0] as keyof typeof HOURS] * 3_600_000
}

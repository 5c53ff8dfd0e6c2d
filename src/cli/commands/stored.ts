import { type Command, InvalidArgumentError, Option } from 'commander'
import { amount } from '../../operator/run-flags.js'
import type { ApplyFlags, DiffFlags } from '../stored/patches.js'
import type { PruneFlags } from '../stored/prune.js'
import type { ResumeFlags } from '../stored/resume.js'
import type { RunsFlags, UsageFlags } from '../stored/runs.js'
import type { ShowFlags } from '../stored/show.js'
import { addStartFlags } from './run.js'

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, text]

export function addResumeCommand(program: Command): void {
  const command = program
    .command('resume')
    .description('continue a run, reusing its saved results')
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--script <file>', 'an edited script, in place of the stored one')
    .option('--rerun <agent>', 'run a finished agent again, by its number or label, with what depends on it', repeated)
    .option('--here', 'work on this folder, not the one that the run had')
  addStartFlags(command).action(async (run: string, flags: ResumeFlags) =>
    (await import('../stored/resume.js')).resumeRun(run, flags),
  )
}

export function addRunsCommand(program: Command): void {
  program
    .command('runs')
    .description('list the stored runs, newest first')
    .option('-n, --newest <number>', 'only this many', amount())
    .option('--json', 'print them as a JSON array')
    .action(async (flags: RunsFlags) => (await import('../stored/runs.js')).showRuns(flags))
}

export function addShowCommand(program: Command): void {
  const agentId = (text: string): number => amount({ least: 0 })(text.replace(/^#/, ''))
  program
    .command('show')
    .description("show a stored run's agents and result")
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--agent <number>', "one agent's prompt, tries and answer", agentId)
    .option('--attempt <number>', 'an earlier attempt, counted from 1', amount())
    .option('--json', 'print one JSON object')
    .addOption(
      new Option('--html [file]', 'write one self-contained page (default: to standard output)').conflicts([
        'agent',
        'attempt',
        'json',
      ]),
    )
    .action(async (run: string, flags: ShowFlags) => (await import('../stored/show.js')).showRun(run, flags))
}

/** Which of a run's patches a command takes: the flags of a `PatchChoice`. */
function addPatchFlags(command: Command): Command {
  return command
    .argument('<run>', "a run's id, its beginning, or last")
    .option('--agent <numbers>', 'only the patches of these agents', (text, earlier: number[] = []) => [
      ...earlier,
      ...text.split(',').map(wholeNumber),
    ])
    .option('--attempt <number>', 'the patches of an earlier attempt', wholeNumber)
}

function wholeNumber(text: string): number {
  if (/^#?\d+$/.test(text.trim())) return Number(text.replace('#', ''))
  throw new InvalidArgumentError('Give a whole number.')
}

export function addDiffCommand(program: Command): void {
  addPatchFlags(program.command('diff').description("show the changes that a run's worktree agents made"))
    .option('--stat', 'list the files only')
    .option('--json', 'list the patches as one JSON object')
    .action(async (run: string, flags: DiffFlags) => (await import('../stored/patches.js')).showPatches(run, flags))
}

export function addApplyCommand(program: Command): void {
  addPatchFlags(program.command('apply').description("merge a run's patches into the project's files"))
    .option('--into <folder>', "another checkout than the run's")
    .option('--include-failed', 'also take the patches of agents that failed')
    .option('--markers', 'write conflicts into the files, to resolve by hand')
    .option('--again', 'also merge patches that were applied before')
    .option('--dry-run', 'say what would happen, and write nothing')
    .option('--json', 'print the report as one JSON object')
    .action(async (run: string, flags: ApplyFlags) => (await import('../stored/patches.js')).landPatches(run, flags))
}

export function addVerifyCommand(program: Command): void {
  program
    .command('verify')
    .description('replay a run with no agent, and confirm that its journal is what the script does')
    .argument('<run>', "a run's id, the start of one, or last")
    .option('--json', 'print the findings as one JSON object')
    .action(async (run: string, flags: { json?: boolean }) =>
      (await import('../stored/verify.js')).verifyStored(run, flags),
    )
}

export function addUsageCommand(program: Command): void {
  program
    .command('usage')
    .description('show recent tokens and cost, and what they went to')
    .option('--days <number>', 'how far back to look', days, 7)
    .option('--json', 'print the report as one JSON object')
    .action(async (flags: UsageFlags) => (await import('../stored/runs.js')).showUsage(flags))
}

function days(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text)
  throw new InvalidArgumentError('Give a number above zero, such as 30 or 0.5.')
}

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

import { type Command, Option } from 'commander'
import type { FileReport } from '../../check/sarif.js'
import { count, printableLine } from '../../common/text.js'
import { cordonError } from '../../contract/errors.js'
import { EXIT } from '../../operator/exit.js'
import { columnsOf, print, printJson } from '../../operator/output.js'

interface CheckFlags {
  json?: boolean
  sarif?: boolean
  strict?: boolean
  locked?: string
}

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('check scripts and report what they would do, without running them')
    .argument('<file...>', 'scripts, or names of saved workflows')
    .option('--json', 'print the reports as JSON')
    .addOption(new Option('--sarif', 'print the reports as SARIF 2.1.0').conflicts('json'))
    .option('--strict', 'refuse a script that uses phase, log, console, budget or workflow')
    .option('--locked <file>', 'refuse unless the script is what this lock pins, and show what has changed')
    .action(async (names: string[], flags: CheckFlags) => {
      if (flags.locked !== undefined && names.length > 1)
        throw cordonError('usage', 'A lock is of one script. Name only that one: its children are found.')
      const { checkFiles } = await import('../../operator/check-files.js')
      const reports = await checkFiles(names, process.cwd(), flags.strict === true)
      const locking = flags.locked === undefined ? undefined : await import('../lock/compare.js')
      const [name, report] = [names[0] as string, reports[0] as FileReport]
      const lock = await locking?.checkLocked(name, flags.locked as string, report, process.cwd())
      const ok = reports.every((report) => report.ok)
      if (flags.sarif) {
        const { toSarif } = await import('../../check/sarif.js')
        printJson(toSarif(reports, process.cwd(), program.version() ?? ''))
      } else if (flags.json) printJson({ ok, files: reports, lock })
      else if (locking && lock) {
        const verdict = `${report.file}: ${ok ? 'ok, as locked in' : 'refused, as it is not what was locked in'} ${flags.locked}`
        print([printableLine(verdict, 9000), ...locking.renderComparison(lock)].join('\n'))
      } else await printForPeople(reports)
      process.exitCode = ok ? EXIT.completed : EXIT.refused
    })
}

async function printForPeople(reports: FileReport[]): Promise<void> {
  const { renderReport } = await import('../../views/text/check-report.js')
  const { renderDiagnostics } = await import('../../views/text/diagnostics.js')
  const columns = columnsOf(process.stdout)
  const view = columns && (await import('../../views/text/result.js'))
  for (const [index, report] of reports.entries()) {
    const { file, ok, diagnostics } = report
    const warnings = diagnostics.filter(({ severity }) => severity === 'warning').length
    if (index > 0) print('')
    print(
      `${printableLine(file, 1000)}: ${ok ? 'ok' : 'refused'}${warnings > 0 ? `, ${count(warnings, 'warning')}` : ''}`,
    )
    if (diagnostics.length > 0) print(renderDiagnostics(diagnostics))
    if (ok || report.agents.length > 0)
      print(
        renderReport(report)
          .map((line) => line && `  ${line}`)
          .flatMap((line) => (view ? view.fitLine(line, columns) : line))
          .join('\n'),
      )
  }
  const refused = reports.filter(({ ok }) => !ok).length
  if (reports.length > 1) print(`\n${count(reports.length, 'script')} checked, ${refused} refused`)
  const lines = reports.flatMap(({ commandLine }) => commandLine ?? [])
  if (lines.length > 0) print(['\nThe narrowest policy for the estimated needs:', ...lines].join('\n  '))
}

import { resolve } from 'node:path'
import { checkWorkflow, refusedReport } from '../check/check.js'
import type { Finding } from '../check/findings.js'
import type { FileReport } from '../check/sarif.js'
import { CordonError } from '../contract/errors.js'
import type { Diagnostic, ScriptSource, WorkflowTarget } from '../contract/script.js'
import { printable } from '../contract/text.js'
import { childDiagnostic } from '../run/children.js'
import { findChild } from '../workspace/children.js'
import { findWorkflow } from '../workspace/workflows.js'
import { tell } from './output.js'

/** Checks each script, and after it the children that a run would find. One that cannot be read hides no other. */
export async function checkFiles(names: string[], cwd: string, strict: boolean): Promise<FileReport[]> {
  const reports = new Map<string, FileReport>()

  async function check({ source, filename }: ScriptSource, child: boolean): Promise<FileReport> {
    const report = { file: filename, ...(await checkWorkflow(source, { filename, strict, child })) }
    // A file is listed once, unless it calls workflow(), which means one thing in a parent and another in a child.
    const key = `${child && report.sugar.includes('workflow')} ${resolve(cwd, filename)}`
    if (!child || !reports.has(key)) reports.set(key, report)
    return report
  }

  async function checkChild(target: WorkflowTarget, parentFile: string): Promise<Finding | undefined> {
    try {
      const { ok, file } = await check(await findChild(target, cwd, parentFile), true)
      return ok
        ? undefined
        : { code: 'child-refused', message: `Its child ${file} is refused.`, mend: 'Mend the child.' }
    } catch (error) {
      if (!(error instanceof CordonError)) throw error
      return { code: error.code, message: error.message }
    }
  }

  async function checkChildren(parent: FileReport): Promise<void> {
    const faults: Diagnostic[] = []
    for (const target of parent.children) {
      const fault = await checkChild(target, parent.file)
      if (fault) faults.push(childDiagnostic(parent.file, parent, target, fault))
    }
    parent.ok &&= faults.every(({ severity }) => severity === 'warning')
    const all = [...faults, ...parent.diagnostics]
    parent.diagnostics = all.sort((a, b) => a.severity.localeCompare(b.severity))
  }

  for (const name of names) {
    try {
      const { script, notices } = await findWorkflow(name, cwd)
      for (const notice of notices) tell(printable(notice))
      await checkChildren(await check(script, false))
    } catch (error) {
      if (!(error instanceof CordonError)) throw error
      reports.set(resolve(cwd, name), { file: name, ...refusedReport(name, error) })
    }
  }
  return [...reports.values()]
}

import { existsSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { checkWorkflow, refusedReport } from '../check/check.js'
import type { Finding } from '../check/findings.js'
import type { DefinitionSource } from '../check/needs/claims.js'
import { joinNeeds } from '../check/needs/estimate.js'
import { commandLine, leastFlags } from '../check/needs/flags.js'
import type { FileReport } from '../check/sarif.js'
import { isInside } from '../common/programs.js'
import { printable } from '../common/text.js'
import type { Code } from '../contract/error-codes.js'
import { CordonError } from '../contract/errors.js'
import type { Diagnostic, ScriptSource, WorkflowTarget } from '../contract/script.js'
import { projectFolders } from '../policy/folders.js'
import { childDiagnostic } from '../run/children.js'
import { findChild } from '../workspace/children.js'
import { findFileOrWorkflow } from '../workspace/workflows.js'
import { tell } from './output.js'

/** Checks each script, and after it the children that a run would find. One that cannot be read hides no other. */
export async function checkFiles(
  scripts: (string | ScriptSource)[],
  cwd: string,
  strict: boolean,
): Promise<FileReport[]> {
  const reports = new Map<string, FileReport>()
  let definitions: Promise<DefinitionSource[]> | undefined

  async function check({ source, filename }: ScriptSource, child: boolean): Promise<FileReport> {
    if (/agentType|agents\//.test(source)) definitions ??= loadDefinitions(cwd)
    const report = {
      file: filename,
      ...(await checkWorkflow(source, { filename, strict, child, agentTypes: await definitions })),
    }
    // A file is listed once, unless it calls workflow(), which means one thing in a parent and another in a child.
    const key = `${child && report.sugar.includes('workflow')} ${resolve(cwd, filename)}`
    if (!child || !reports.has(key)) reports.set(key, report)
    return report
  }

  async function checkChild(target: WorkflowTarget, parent: FileReport): Promise<Finding | undefined> {
    try {
      const { ok, file, needs } = await check(await findChild(target, cwd, parent.file), true)
      Object.assign(parent.needs, joinNeeds([parent.needs, needs]))
      return ok
        ? undefined
        : { code: 'child-refused', message: `Its child ${file} is refused.`, mend: 'Fix the child.' }
    } catch (error) {
      if (!(error instanceof CordonError)) throw error
      return { code: error.code as Code, message: error.message }
    }
  }

  async function checkChildren(parent: FileReport): Promise<void> {
    const faults: Diagnostic[] = []
    for (const target of parent.children) {
      const fault = await checkChild(target, parent)
      if (fault) faults.push(childDiagnostic(parent.file, parent, target, fault))
    }
    parent.ok &&= faults.every(({ severity }) => severity === 'warning')
    const all = [...faults, ...parent.diagnostics]
    parent.diagnostics = all.sort((a, b) => a.severity.localeCompare(b.severity))
    if (parent.ok)
      parent.commandLine = commandLine(parent.file, [
        ...leastFlags(parent.needs),
        ...trustFlag(parent.needs.skills, cwd),
      ])
  }

  for (const given of scripts) {
    const name = typeof given === 'string' ? given : given.filename
    try {
      const { script, notices } =
        typeof given === 'string' ? await findFileOrWorkflow(name, cwd) : { script: given, notices: [] }
      for (const notice of notices) tell(printable(notice))
      await checkChildren(await check(script, false))
    } catch (error) {
      if (!(error instanceof CordonError)) throw error
      reports.set(resolve(cwd, name), { file: name, ...refusedReport(name, error as Finding) })
    }
  }
  return [...reports.values()]
}

async function loadDefinitions(cwd: string): Promise<DefinitionSource[]> {
  const { loadAgentFiles } = await import('../workspace/agent-types.js')
  const { agentTypes, files, problems } = await loadAgentFiles(cwd)
  for (const problem of problems) tell(printable(problem))
  const shown = ({ filename, source }: ScriptSource): ScriptSource => ({
    filename: isInside(cwd, filename) ? relative(cwd, filename) : filename,
    source,
  })
  return agentTypes.map((definition) => {
    const file = files.get(definition.name)
    return { ...definition, file: file && shown(file) }
  })
}

/** The user's own skills need no flag. */
function trustFlag(skills: string[], cwd: string): string[] {
  const isProjects = (skill: string): boolean =>
    projectFolders(cwd).some((folder) => existsSync(join(folder, 'skills', skill)))
  return skills.some(isProjects) ? ['--trust-project'] : []
}

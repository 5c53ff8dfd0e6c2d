import type { AnyNode } from 'acorn'
import type { WorkflowTarget } from '../contract/script.js'
import { ConstantText } from './constant-text.js'
import type { Findings, Position } from './findings.js'
import { targetKey } from './target-key.js'
import type { Tree } from './tree.js'

/** One place where a script calls `workflow()`. */
export interface WorkflowSite extends Position {
  /** The source line, as in a diagnostic. */
  excerpt: string
  target: WorkflowTarget
  /** It stands in a `try` with a `catch`, or in that `catch`: the script is ready for a child that is not there. */
  guarded: boolean
}

const MOST_CHILDREN = 64

/** The scripts that this one runs. Each must be known now, to be checked and approved before the run. */
export function findWorkflowSites(tree: Tree, findings: Findings, isChild: boolean): WorkflowSite[] {
  const sites: WorkflowSite[] = []
  const targets = new Set<string>()
  const constants = new ConstantText(tree)
  const guarded = new Set<AnyNode | undefined>()
  for (const node of tree.free.has('workflow') ? tree.nodes : []) {
    const parent = tree.parent(node)
    const isTried = parent?.type === 'TryStatement' && parent.handler && parent.finalizer !== node
    if (isTried || guarded.has(parent)) guarded.add(node)
  }
  for (const use of tree.free.get('workflow') ?? []) {
    if (tree.isTypeofOperand(use)) continue
    const call = tree.call(use)
    const target = readTarget(call?.arguments[0], constants)
    if (!target) {
      findings.error((call?.arguments[0] ?? use).start, {
        code: 'workflow-target-not-literal',
        message: call
          ? 'The target of workflow() must be a literal or a constant, so that it can be checked and approved before the run.'
          : '`workflow` may only be called directly, so that its target can be checked and approved before the run.',
        mend: "Write workflow('name', args) or workflow({ scriptPath: 'path.js' }, args). To choose, write one call for each.",
      })
    } else if (isChild) {
      findings.warn(use.start, {
        code: 'workflow-nested',
        message: 'This script runs as a child, and workflows nest one level deep: this call throws when it is reached.',
        mend: 'Call it from the parent script.',
      })
    } else if (targets.size === MOST_CHILDREN && !targets.has(targetKey(target))) {
      findings.error(use.start, {
        code: 'size-limit',
        message: `The script names too many other workflows: the limit is ${MOST_CHILDREN}.`,
        mend: 'Join some of them, and choose between their parts with args.',
      })
    } else {
      targets.add(targetKey(target))
      sites.push({ ...findings.place(use.start), target, guarded: guarded.has(use) })
    }
  }
  return sites
}

function readTarget(argument: AnyNode | undefined, constants: ConstantText): WorkflowTarget | undefined {
  const name = constants.of(argument)
  if (name) return { name }
  const scriptPath = constants.of(constants.field(argument, 'scriptPath'))
  return scriptPath ? { scriptPath } : undefined
}

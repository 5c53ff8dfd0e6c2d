import type { AnyNode } from 'acorn'
import type { Findings } from './findings.js'
import { metaDeclarator } from './meta.js'
import type { Tree } from './tree.js'

const NO_MODULES = 'A script loads nothing. Paste the code in, pass data through args, or have an agent read the file.'

/** Refuses all module syntax but the `export` of `meta`, in code that can run and code that cannot. */
export function refuseModuleSyntax(tree: Tree, findings: Findings): void {
  for (const node of tree.nodes) {
    if (node.type === 'ImportExpression' || node.type === 'ImportDeclaration') {
      const form = node.type === 'ImportExpression' ? 'import()' : 'An import statement'
      findings.error(node.start, { code: 'import-forbidden', message: `${form} is not allowed.`, mend: NO_MODULES })
    } else if (node.type === 'MetaProperty' && node.meta.name === 'import') {
      findings.error(node.start, {
        code: 'import-forbidden',
        message: 'import.meta is not allowed.',
        mend: 'A script has no location of its own. Pass paths through args.',
      })
    } else if (metaDeclarator(node)) {
      if (node === tree.program.body[0]) continue
      findings.error(node.start, {
        code: 'meta-not-first',
        message: '`export const meta` must be the first statement.',
        mend: 'Move it to the top of the file. Only comments may come before it.',
      })
    } else if (/^Export\w+Declaration$/.test(node.type)) {
      findings.error(node.start, {
        code: 'export-forbidden',
        message: 'The only export that a script may have is `export const meta = { ... }`, as a statement of its own.',
        mend: mendOfExport(node, tree),
      })
    }
  }
}

function mendOfExport(node: AnyNode, tree: Tree): string {
  if (/^export\s+(const|let|var|\{)\s*meta\b/.test(tree.source(node)))
    return 'Declare it in just that form, with `const`, at the top of the file.'
  return node.type === 'ExportDefaultDeclaration'
    ? 'Write the code at the top level, where `await` works, and `return` the result.'
    : 'Remove `export`. Nothing outside calls into a script: do the work at the top level, and `return` the result.'
}

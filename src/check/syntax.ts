import { isTypeScript } from './esbuild.js'
import type { Findings } from './findings.js'
import { explainSlip } from './slips.js'
import { TooComplex, Tree } from './tree.js'

/** Parses a script, or reports why it cannot be parsed. */
export async function parseScript(findings: Findings): Promise<Tree | undefined> {
  const { text } = findings
  // A fence parses, as a template that is called: the script would pass, and then throw or do nothing.
  if (/^\s*```/.test(text)) {
    findings.error(text.indexOf('`'), {
      code: 'syntax-error',
      message: 'The script is inside a Markdown code fence.',
      mend: 'Remove the line of backticks before it, and the one after it.',
    })
    return undefined
  }
  const refuseHtmlComment = (_block: boolean, _comment: string, start: number): void => {
    if (text[start] !== '<' && text[start] !== '-') return
    findings.error(start, {
      code: 'html-comment',
      message: 'An HTML-like comment is a comment to some JavaScript parsers and code to others, so it can hide code.',
      mend: 'Write // for a comment. For arithmetic, put spaces between the operators.',
    })
  }
  // A host that imports the library may never check a script.
  const [{ BodyParser }, { analyze }] = await Promise.all([import('./parser.js'), import('eslint-scope')])
  try {
    return new Tree(new BodyParser(text, refuseHtmlComment).parse(), text, analyze)
  } catch (error) {
    const { message, pos = 0 } = error as Error & { pos?: number }
    if (error instanceof TooComplex) refuseComplex(findings, pos, message)
    else if (error instanceof RangeError || message.startsWith('Not enough stack space')) {
      refuseComplex(findings, pos, 'The code is nested too deeply to parse.')
    } else await refuseSyntax(findings, pos, message.replace(/ \(\d+:\d+\)$/, ''))
    return undefined
  }
}

function refuseComplex(findings: Findings, offset: number, message: string): void {
  findings.error(offset, {
    code: 'script-too-complex',
    message,
    mend: 'Split it into smaller statements, or pass the data through args.',
  })
}

async function refuseSyntax(findings: Findings, offset: number, reason: string): Promise<void> {
  if (await isTypeScript(findings.text, offset)) {
    findings.error(offset, {
      code: 'typescript-syntax',
      message: 'This is TypeScript syntax, and a workflow is plain JavaScript.',
      mend: 'Remove the type annotations and declarations, or move them into JSDoc comments.',
    })
  } else findings.error(offset, { code: 'syntax-error', ...explainSlip(findings.text, offset, reason) })
}

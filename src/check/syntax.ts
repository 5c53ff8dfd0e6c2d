import { createRequire } from 'node:module'
import type { Message, TransformFailure, TransformOptions } from 'esbuild'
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

/** Never bundles: that would have esbuild search the disk for what a script names. */
async function transform(code: string, options: TransformOptions): Promise<{ output?: string; errors: Message[] }> {
  // An import would first scan the whole package for its exports.
  const esbuild: typeof import('esbuild') = createRequire(import.meta.url)('esbuild')
  const attempt = () =>
    esbuild.transform(code, { ...options, logLevel: 'silent', minifyWhitespace: true, legalComments: 'none' }).then(
      (result) => ({ output: result.code, errors: [] }),
      (error: TransformFailure) => (error.errors?.[0]?.location ? { errors: error.errors } : Promise.reject(error)),
    )
  // esbuild's process dies of a Ctrl+C that the host survives, and only `stop` lets the library start another.
  return attempt().catch(() => esbuild.stop().then(attempt))
}

/** Has a second parser read the very text that the isolate will get. Its output is only inspected, never run. */
export async function confirmWithEsbuild(code: string, findings: Findings): Promise<void> {
  const { output, errors } = await transform(code, { supported: { 'dynamic-import': false } })
  for (const { text, location } of errors) {
    // The wrapper takes the first line, and esbuild counts columns in bytes.
    const { start } = findings.line(Math.max(1, (location?.line ?? 0) - 1))
    const before = Buffer.from(location?.lineText ?? '').subarray(0, location?.column)
    findings.error(Math.min(start + before.toString().length, findings.text.length), {
      code: 'syntax-error',
      message: `${text}.`,
      mend: 'Correct the JavaScript here.',
    })
  }
  // Told that import() is unsupported, esbuild puts a helper for it ahead of the wrapper.
  if (output?.includes('__toESM') && !output.startsWith('(')) {
    findings.error(0, {
      code: 'import-forbidden',
      message: 'esbuild reads an import() in this script, which acorn does not.',
      mend: 'Remove the import().',
    })
  }
}

/** Whether the line that is not JavaScript at `offset` is TypeScript. */
async function isTypeScript(text: string, offset: number): Promise<boolean> {
  // Only what acorn has accepted is known to be shallow enough for esbuild, so it gets little more than that.
  const lineRest = /^.*/.exec(text.slice(offset, offset + 300))?.[0] ?? ''
  const sample = `${text.slice(0, offset)}${lineRest}\n\\`
  const lastLine = sample.split(/\r\n|[\n\r\u2028\u2029]/).length
  const reachesEnd = async (loader: 'js' | 'ts'): Promise<boolean> =>
    (await transform(sample, { loader })).errors.every((error) => error.location?.line === lastLine)
  return (await reachesEnd('ts')) && !(await reachesEnd('js'))
}

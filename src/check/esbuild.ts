import { createRequire } from 'node:module'
import type { Message, TransformFailure, TransformOptions } from 'esbuild'
import type { Findings } from './findings.js'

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
export async function isTypeScript(text: string, offset: number): Promise<boolean> {
  // Only what acorn has accepted is known to be shallow enough for esbuild, so it gets little more than that.
  const lineRest = /^.*/.exec(text.slice(offset, offset + 300))?.[0] ?? ''
  const sample = `${text.slice(0, offset)}${lineRest}\n\\`
  const lastLine = sample.split(/\r\n|[\n\r\u2028\u2029]/).length
  const reachesEnd = async (loader: 'js' | 'ts'): Promise<boolean> =>
    (await transform(sample, { loader })).errors.every((error) => error.location?.line === lastLine)
  return (await reachesEnd('ts')) && !(await reachesEnd('js'))
}

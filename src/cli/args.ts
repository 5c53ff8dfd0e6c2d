import { parseJson } from '../common/json-file.js'
import { readText } from '../common/text-file.js'
import { cordonError } from '../contract/errors.js'
import type { Json } from '../contract/json.js'
import type { ArgsFlags } from '../operator/run-flags.js'

/** Room for the longest args in the widest characters. The engine holds the limit itself. */
const MOST_MIB = 48

/** Warns of free text that was likely meant as JSON, and of args that nothing will read. */
export function argsNotices(args: Json | undefined, isFreeText: boolean, source: string): string[] {
  if (args === undefined) return []
  if (!/\bargs\b/.test(source)) return ['The script never reads `args`, so what you gave it has no effect.']
  // A shell takes the quotes out of JSON that is not quoted whole.
  const looksLikeJson = isFreeText && /^\s*(\{.*\}|\[.*\])\s*$/s.test(args as string)
  return looksLikeJson ? ['The text after the name reaches the script as one string. To pass JSON, use --args.'] : []
}

/** The script's `args`, from `--args`, from `--args-file` or from free text, which stays a string. */
export async function readArgs({ args, argsFile }: ArgsFlags, words: string[] = []): Promise<Json | undefined> {
  const text = words.length > 0 ? words.join(' ') : undefined
  if ([args, argsFile, text].filter((given) => given !== undefined).length > 1) {
    throw cordonError('usage', 'Give args in one way only: --args, --args-file, or text after the name.')
  }
  if (args !== undefined) {
    const fix = `Quote it for the shell, as in --args '{"dir":"src"}', or put plain text after the name.`
    return parseJson(args.replace(/^\ufeff/, ''), '--args', 'invalid-args', fix)
  }
  if (argsFile === undefined) return text
  const [origin, stream] = argsFile === '-' ? ['standard input', process.stdin] : [argsFile]
  const json = await readText(origin, { maxMib: MOST_MIB, stream })
  return parseJson(json, origin, 'invalid-args', 'It must hold one JSON value.')
}

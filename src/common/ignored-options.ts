// A misspelt option is a cap or a choice that silently does not hold. Released programs may pass any, so it only warns.
import { printableLine } from './text.js'

/** A warning for each key of `given` that is not among `known`. `path` names `given`, as in `options.promptCache`. */
export function ignoredOptions(path: string, given: unknown, known: readonly string[]): string[] {
  if (given === undefined || given === null) return []
  if (typeof given !== 'object') return [`${path} is ignored: it must be an object, and it is a ${typeof given}.`]
  return Object.entries(given)
    .filter(([key, value]) => value !== undefined && !known.includes(key))
    .map(([key]) => {
      const stem = key.toLowerCase().replace(/[-_]|s$/g, '')
      const near = known.find((name) => name.toLowerCase().replace(/s$/, '') === stem)
      return `${path}.${printableLine(key, 80)} is unknown, and is ignored.${near ? ` Did you mean ${near}?` : ''}`
    })
}

/** For a function with no outcome to carry the warnings. The compiler holds `known` to the options' type. */
export function warnOfIgnoredOptions<Options extends object>(
  caller: string,
  given: Options,
  known: Record<keyof NoInfer<Options>, true>,
): void {
  for (const warning of ignoredOptions('options', given, Object.keys(known)))
    process.emitWarning(`${caller}(): ${warning}`, { type: 'CordonWarning', code: 'option-ignored' })
}

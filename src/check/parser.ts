import { type Options, Parser } from 'acorn'

/** Thrown for a script that would cost the host too much to analyse. */
export class TooComplex extends Error {
  constructor(
    message: string,
    readonly pos: number,
  ) {
    super(message)
  }
}

/** The sum, over all names in a script, of the scopes around each. Resolving the names takes that many steps. */
const MOST_SCOPE_STEPS = 4_000_000
/** acorn compares each named group of a pattern with every other. */
const LONGEST_REGEXP = 16_384

const SCOPE_TOP = 1
const SCOPE_ASYNC_FUNCTION = 2 | 4

/** Stands in for acorn's arrays of declared names, which it searches once for each declaration. */
class DeclaredNames extends Set<string> {
  declare 0?: string

  push(name: string): void {
    this[0] ??= name
    this.add(name)
  }

  indexOf(name: string): number {
    return this.has(name) ? 0 : -1
  }
}

/** The parts of acorn that its plug-ins override, and its types leave out. */
interface ParserInternals {
  start: number
  scopeStack: object[]
  parse(): ReturnType<Parser['parse']>
  enterScope(flags: number): void
  parseIdent(liberal: boolean): unknown
  validateRegExpPattern(state: { source: string; start: number }): void
}

const Extensible = Parser as unknown as new (options: Options, input: string) => ParserInternals

/**
 * Parses text as what it will be in the isolate: the body of a strict async function, not a module.
 * No wrapper is added, so text that parses cannot close one. `import` and `export` parse, to be refused by name.
 */
export class BodyParser extends Extensible {
  #scopeSteps = 0

  constructor(text: string, onComment: Options['onComment']) {
    super({ ecmaVersion: 2026, strict: true, allowImportExportEverywhere: true, ranges: true, onComment }, text)
  }

  override enterScope(flags: number): void {
    super.enterScope(flags === SCOPE_TOP ? SCOPE_ASYNC_FUNCTION : flags)
    const names = { var: new DeclaredNames(), lexical: new DeclaredNames(), functions: new DeclaredNames() }
    Object.assign(this.scopeStack.at(-1) as object, names)
  }

  override parseIdent(liberal: boolean): unknown {
    this.#scopeSteps += this.scopeStack.length
    if (this.#scopeSteps > MOST_SCOPE_STEPS) throw new TooComplex('Too much code is nested this deeply.', this.start)
    return super.parseIdent(liberal)
  }

  override validateRegExpPattern(state: { source: string; start: number }): void {
    if (state.source.length > LONGEST_REGEXP) {
      throw new TooComplex(`This regular expression is longer than ${LONGEST_REGEXP} characters.`, state.start)
    }
    super.validateRegExpPattern(state)
  }
}

import { type Options, Parser } from 'acorn'
import { TooComplex } from './tree.js'

/**
 * Resolving names takes more than linear time on a few shapes of code, so the parser prices each name as it goes.
 * A script of 500 KB, written in the usual way, spends a tenth of this.
 */
const MOST_STEPS = 4_000_000
/** The price of a step that allocates, or that is repeated for each use of the name. */
const DEAR_STEP = 20
/** acorn compares each named group of a pattern with every other. */
const LONGEST_REGEXP = 8192

const SCOPE_TOP = 1
const SCOPE_ASYNC_FUNCTION = 2 | 4

/** Stands in for acorn's arrays of declared names, which it searches once for each declaration. */
class DeclaredNames {
  0?: string
  #times?: Map<string, number>

  push(name: string): void {
    this[0] ??= name
    this.#times ??= new Map()
    this.#times.set(name, this.times(name) + 1)
  }

  times(name: string): number {
    return this.#times?.get(name) ?? 0
  }

  indexOf(name: string): number {
    return this.times(name) > 0 ? 0 : -1
  }
}

type Scope = Record<'var' | 'lexical' | 'functions', DeclaredNames>

/** The parts of acorn that its plug-ins override, and its types leave out. */
interface ParserInternals {
  start: number
  scopeStack: Scope[]
  parse(): ReturnType<Parser['parse']>
  enterScope(flags: number): void
  currentVarScope(): Scope
  parseStatement(...rest: unknown[]): unknown
  parseIdent(liberal: boolean): unknown
  checkLValPattern(node: { type: string }, ...rest: unknown[]): void
  declareName(name: string, ...rest: unknown[]): void
  validateRegExpPattern(state: { source: string; start: number }): void
}

const Extensible = Parser as unknown as new (options: Options, input: string) => ParserInternals

/**
 * Parses text as what it will be in the isolate: the body of a strict async function, not a module.
 * No wrapper is added, so text that parses cannot close one. `import` and `export` parse, to be refused by name.
 */
export class BodyParser extends Extensible {
  #steps = 0
  #declaredInStatement = 0
  #defaultsAround = 0

  constructor(text: string, onComment: Options['onComment']) {
    super({ ecmaVersion: 2026, strict: true, allowImportExportEverywhere: true, ranges: true, onComment }, text)
  }

  override enterScope(flags: number): void {
    super.enterScope(flags === SCOPE_TOP ? SCOPE_ASYNC_FUNCTION : flags)
    const names = { var: new DeclaredNames(), lexical: new DeclaredNames(), functions: new DeclaredNames() }
    Object.assign(this.scopeStack.at(-1) as Scope, names)
  }

  override parseStatement(...rest: unknown[]): unknown {
    const outer = this.#declaredInStatement
    this.#declaredInStatement = 0
    const statement = super.parseStatement(...rest)
    this.#declaredInStatement = outer
    return statement
  }

  override parseIdent(liberal: boolean): unknown {
    this.#spend(this.scopeStack.length, 'Too much code is nested this deeply.')
    return super.parseIdent(liberal)
  }

  override checkLValPattern(node: { type: string }, ...rest: unknown[]): void {
    const isDefault = Number(node.type === 'AssignmentPattern')
    this.#spend(this.#defaultsAround * DEAR_STEP, 'Too many default values are nested in one another.')
    this.#defaultsAround += isDefault
    super.checkLValPattern(node, ...rest)
    this.#defaultsAround -= isDefault
  }

  override declareName(name: string, ...rest: unknown[]): void {
    const scope = this.currentVarScope()
    this.#spend(this.#declaredInStatement++, 'One statement declares too many names.')
    this.#spend((scope.var.times(name) + scope.functions.times(name)) * DEAR_STEP, 'A name is declared too many times.')
    super.declareName(name, ...rest)
  }

  override validateRegExpPattern(state: { source: string; start: number }): void {
    if (state.source.length > LONGEST_REGEXP) {
      throw new TooComplex(`This regular expression is longer than ${LONGEST_REGEXP} characters.`, state.start)
    }
    super.validateRegExpPattern(state)
  }

  #spend(steps: number, fault: string): void {
    this.#steps += steps
    if (this.#steps > MOST_STEPS) throw new TooComplex(fault, this.start)
  }
}

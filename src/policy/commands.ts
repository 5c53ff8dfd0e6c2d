// Rules about commands, held against a line as bash would read it. A rule inside the wall only catches slips, since a
// script file can hide any command. An outside rule is a boundary, so it admits literal words and nothing else.
import { basename, isAbsolute } from 'node:path'
import { type Command, forEachChild, parse, type SyntaxNode, type Word } from 'unbash'
import { printableLine } from '../common/text.js'
import { cordonError } from '../contract/errors.js'
import { matchesWildcards, type Rule } from './rules.js'

/** What a line holds, at any depth: in pipelines, loops, substitutions and here-documents. */
interface Line {
  text: string
  commands: Command[]
  /** The text of each pipeline and list, for a rule that holds an operator. */
  compounds: string[]
  /** Whether it writes to a file by redirection, or has a part that sets variables or runs code without being a command. */
  actsOtherwise: boolean
}

interface OutsideRule {
  words: string[]
  /** Whether more arguments may follow. */
  isPrefix: boolean
}

const WRAPPERS = /^(env|command|builtin|exec|time|timeout|nice|nohup|setsid|stdbuf|sudo|doas|xargs|npx|watch|find)$/
const SHELLS = /^(ba|da|z|k)?sh$/
const MOST_WRAPPED = 16
const MOST_NESTED = 4

const tidy = (text: string): string => text.trim().replace(/\s+/g, ' ')

/** `undefined` when bash could not read it either, or it nests too deeply to follow. */
export function readCommandLine(text: string): Line | undefined {
  const line: Line = { text, commands: [], compounds: [tidy(text)], actsOtherwise: false }
  let isBroken = false
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Script') isBroken ||= Boolean(node.errors?.length)
    else if (node.type === 'Command') line.commands.push(node)
    else if (node.type === 'Pipeline' || node.type === 'AndOr')
      line.compounds.push(tidy(text.slice(node.pos, node.end)))
    else if (node.type === 'Redirect') {
      const target = node.target?.value ?? ''
      const isHarmless = target === '/dev/null' || (node.operator.endsWith('&') && /^(\d+|-)$/.test(target))
      line.actsOtherwise ||= node.operator !== '<' && !isHarmless
    } else if (/^(Function|Coproc|Arithmetic|TestCommand|For|Select)/.test(node.type)) line.actsOtherwise = true
    else if (node.type === 'ParameterExpansion') line.actsOtherwise ||= /[@[!]|:[^-+?=]/.test(node.text)
    forEachChild(node, visit)
  }
  try {
    visit(parse(text))
  } catch {
    return undefined
  }
  return isBroken ? undefined : line
}

function wordsOf({ name, args }: Command, as: 'value' | 'text' = 'value'): string[] {
  return [...(name ? [name] : []), ...args].map((word) => (word.type === 'Word' ? word[as] : word.text))
}

/** `git push:*` and `git push *` each match `git push`, alone or with more words. */
function matchesPattern({ specifier = '*' }: Rule, text: string): boolean {
  const pattern = tidy(specifier)
  const stem = pattern.replace(/ ?[: ]\*$/, '')
  return [pattern, ...(stem === pattern ? [] : [stem, `${stem} *`])].some((one) => matchesWildcards(one, text))
}

/** Every way to spell what a line runs: without a program's folder, its wrappers, or git's own options. */
function* spellings(line: Line, depth: number): Generator<string> {
  yield* line.compounds
  for (const command of line.commands) {
    yield wordsOf(command, 'text').join(' ')
    const words = wordsOf(command)
    yield words.join(' ')
    const starts = WRAPPERS.test(basename(words[0] ?? '')) ? Math.min(words.length, MOST_WRAPPED) : 1
    for (let at = 0; at < starts; at++) {
      const [program, args] = [basename(words[at] ?? ''), words.slice(at + 1)]
      yield [program, ...args].join(' ')
      if (program === 'git') yield ['git', ...afterGitOptions(args)].join(' ')
      const code = SHELLS.test(program) ? args.find((_, place) => /^-\w*c/.test(args[place - 1] ?? '')) : undefined
      const inner = depth < MOST_NESTED && readCommandLine(program === 'eval' ? args.join(' ') : (code ?? ''))
      if (inner && inner.commands.length > 0) yield* spellings(inner, depth + 1)
    }
  }
}

function afterGitOptions(args: string[]): string[] {
  let at = 0
  while (args[at]?.startsWith('-')) at += /^(-C|-c|--git-dir|--work-tree)$/.test(args[at] as string) ? 2 : 1
  return args.slice(at)
}

/** The first rule that any one command of the line matches. */
export function denyingRule(rules: readonly Rule[], line: Line): Rule | undefined {
  const all = [...spellings(line, 0)]
  return rules.find((rule) => all.some((text) => matchesPattern(rule, text)))
}

/** Whether every command of the line, as it stands, matches one of the rules. */
export function grantsLine(rules: readonly Rule[], line: Line): boolean {
  if (rules.some(({ specifier }) => specifier === line.text.trim() && !specifier.includes('*'))) return true
  const isGranted = (command: Command): boolean =>
    command.prefix.every(({ type }) => type !== 'Assignment') &&
    rules.some((rule) =>
      (['value', 'text'] as const).some((as) => matchesPattern(rule, wordsOf(command, as).join(' '))),
    )
  return !line.actsOtherwise && line.commands.length > 0 && line.commands.every(isGranted)
}

function isLiteral({ text, parts = [] }: Word): boolean {
  const isPlain = (part: SyntaxNode): boolean =>
    part.type === 'Literal' ||
    part.type === 'SingleQuoted' ||
    (part.type === 'DoubleQuoted' && part.parts.every(isPlain))
  return !/^~|^\w+=~/.test(text) && parts.every(isPlain)
}

/** The words of a line that is one command and needs no shell: no operator, variable, glob, `~` or redirection. */
export function literalWords(text: string): string[] | undefined {
  const script = readCommandLine(text) && parse(text)
  const [statement, another] = script?.commands ?? []
  if (statement?.command.type !== 'Command' || statement.background || another) return undefined
  const { name, prefix, suffix } = statement.command
  const words = [name, ...suffix]
  const isPlain = prefix.length === 0 && words.every((word) => word?.type === 'Word' && isLiteral(word))
  return isPlain && !text.includes('\0') ? wordsOf(statement.command) : undefined
}

/** Reads a rule of `--allow-outside`, bare or inside `Bash(...)`. Throws `invalid-rule`. */
export function parseOutside(text: string): OutsideRule {
  const pattern = /^bash\((.*)\)$/is.exec(text.trim())?.[1]?.trim() ?? text.trim()
  const stem = pattern.replace(/[: ]\*$/, '')
  const words = literalWords(stem)
  const program = words?.[0] ?? ''
  const fault = !words
    ? 'Give one command of literal words, as in "gh pr view:*": no operator, variable, glob, ~ or redirection.'
    : (program === '' || (program.includes('/') && !isAbsolute(program))) &&
      'Its program must be on PATH or have an absolute path, and cannot come from the project.'
  if (words && !fault) return { words, isPrefix: stem !== pattern }
  throw cordonError('invalid-rule', `The outside rule "${printableLine(text)}" cannot be read. ${fault}`)
}

export function matchesOutside({ words, isPrefix }: OutsideRule, given: readonly string[]): boolean {
  return (isPrefix || given.length === words.length) && words.every((word, at) => word === given[at])
}

/** Whether any command of a line begins as the rule does, so that its agent may have meant to use the rule. */
export function resemblesOutside({ words }: OutsideRule, line: Line): boolean {
  return line.commands.some((command) => matchesOutside({ words, isPrefix: true }, wordsOf(command)))
}

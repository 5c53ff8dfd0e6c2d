import type { AnyNode } from 'acorn'
import { SUGAR_NAMES } from '../contract/script.js'
import { BUILT_INS } from '../sandbox/built-ins.js'
import type { Findings } from './findings.js'
import type { Tree } from './tree.js'

const EXISTING = new Set<string>([...BUILT_INS, ...SUGAR_NAMES, 'agent', 'parallel', 'pipeline', 'args', 'arguments'])

const FIXES: [names: RegExp, mend: string][] = [
  [/^(require|module|exports)$/, 'A script loads no modules. Paste the code in, or have an agent do the work.'],
  [/^(process|__dirname|__filename|Deno|Bun)$/, 'A script sees nothing of the host. Pass what it needs through args.'],
  [/^((set|clear)(Timeout|Interval|Immediate)|sleep)$/, 'There are no timers. Cordon itself waits out rate limits.'],
  [/^(bash|sh|exec|execSync|fs|read|write|glob|grep|fetch)$/i, 'Only agents have tools. Ask one with agent().'],
  [/^(crypto|performance)$/, 'There is no clock or randomness. Pass the value through args.'],
  [
    /^(URL|URLSearchParams|Text(En|De)coder|Buffer|atob|btoa)$/,
    "Only ECMAScript's built-ins exist. Use string methods.",
  ],
  [/^structuredClone$/, 'Use JSON.parse(JSON.stringify(value)).'],
]

/** The sugar that the script mentions without declaring it. */
export function findSugar(tree: Tree, findings: Findings, strict: boolean): string[] {
  const sugar = SUGAR_NAMES.filter((name) => tree.free.has(name))
  for (const name of strict ? sugar : []) {
    findings.error(firstOffset(tree.free.get(name) ?? []), {
      code: 'sugar-forbidden',
      message: `\`${name}\` is not one of the four bindings (agent, parallel, pipeline, args), and strict mode allows no other.`,
      mend: `Remove each use of \`${name}\`, or run without --strict.`,
    })
  }
  return sugar
}

/** Warns once of each name that will not exist. A script that tests for a name with `typeof` expects that. */
export function warnOfUnknownNames(tree: Tree, findings: Findings): void {
  for (const [name, uses] of tree.free) {
    if (EXISTING.has(name) || uses.some((use) => tree.isTypeofOperand(use))) continue
    findings.warn(firstOffset(uses), {
      code: 'unknown-name',
      message: `\`${name}\` does not exist in a workflow, and throws when it is reached.`,
      mend:
        FIXES.find(([names]) => names.test(name))?.[1] ?? 'Declare it, check its spelling, or pass it through args.',
    })
  }
}

/** Warns of the plain ways to call what the sandbox has poisoned. The sandbox closes the other ways too. */
export function warnOfPoisonedCalls(tree: Tree, findings: Findings): void {
  const warn = (node: AnyNode, call: string, mend: string): void =>
    findings.warn(node.start, { code: 'poisoned-call', message: `${call} throws when it is reached.`, mend })
  const passIt = (what: string): string => `A run must repeat exactly on resume. Pass ${what} through args.`
  const construction = (use: AnyNode): AnyNode[] | undefined => {
    const parent = tree.parent(use)
    return parent?.type === 'NewExpression' && parent.callee === use ? parent.arguments : undefined
  }
  const callsMethod = (use: AnyNode, name: string): boolean => {
    const member = tree.member(use, name)
    return member !== undefined && tree.call(member) !== undefined
  }
  for (const use of tree.usesOfGlobal('Date')) {
    if (callsMethod(use, 'now')) warn(use, 'Date.now()', passIt('the time'))
    else if (tree.call(use)) warn(use, 'Date()', passIt('the time'))
    else if (construction(use)?.length === 0) warn(tree.parent(use) ?? use, 'new Date()', passIt('the time'))
  }
  for (const use of tree.usesOfGlobal('Math')) {
    if (callsMethod(use, 'random')) warn(use, 'Math.random()', passIt('a seed'))
  }
  for (const name of ['eval', 'Function']) {
    for (const use of tree.usesOfGlobal(name)) {
      if (tree.call(use) || construction(use)) warn(use, `${name}()`, 'Write the code out, or use JSON.parse for data.')
    }
  }
}

function firstOffset(uses: AnyNode[]): number {
  return uses.reduce((first, use) => Math.min(first, use.start), Number.POSITIVE_INFINITY)
}

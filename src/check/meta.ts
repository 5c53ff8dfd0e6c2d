import { parse as parsePath } from 'node:path'
import type { AnyNode, VariableDeclarator } from 'acorn'
import { isObject } from '../common/json.js'
import { printableLine } from '../common/text.js'
import type { Json } from '../contract/json.js'
import type { WorkflowMeta } from '../contract/script.js'
import type { Findings } from './findings.js'
import { keyName, stringOf, type Tree } from './tree.js'

const EXAMPLE = "export const meta = { name: 'audit', description: 'What it does' }"

const NOT_LITERAL: Partial<Record<AnyNode['type'], string>> = {
  BinaryExpression: 'an operator',
  CallExpression: 'a call',
  Identifier: 'a name',
  MemberExpression: 'a name',
  Property: 'a computed or special key',
  SpreadElement: 'a spread',
  TemplateLiteral: 'a template with ${...}',
}

/** The declarator of `export const meta = ...`, when `node` is that statement. */
export function metaDeclarator(node: AnyNode | undefined): VariableDeclarator | undefined {
  if (node?.type !== 'ExportNamedDeclaration' || node.declaration?.type !== 'VariableDeclaration') return undefined
  const [first, ...others] = node.declaration.declarations
  const isMeta = first?.id.type === 'Identifier' && first.id.name === 'meta'
  return isMeta && node.declaration.kind === 'const' && others.length === 0 ? first : undefined
}

export function defaultMeta(filename: string): WorkflowMeta {
  return { name: parsePath(filename).name || 'workflow', phases: [] }
}

/** Reads `meta` without running anything. */
export function readMeta(tree: Tree, findings: Findings): WorkflowMeta {
  const fallback = defaultMeta(findings.file)
  const init = tree.program.body.map(metaDeclarator).find(Boolean)?.init
  if (!init) {
    findings.warn(0, {
      code: 'meta-missing',
      message: 'The script exports no `meta`, so its file name stands in. Claude Code would refuse it.',
      mend: `Start the file with: ${EXAMPLE}`,
    })
    return fallback
  }
  const object = tree.nodes.find(({ type, start }) => type === 'ObjectExpression' && start === init.start) ?? init
  if (object !== init && /^(Call|Member|TaggedTemplate)Expression$/.test(tree.parent(object)?.type ?? '')) {
    findings.error(object.end, {
      code: 'meta-not-literal',
      message:
        '`meta` runs on into the code after it, as it does when the next line starts with a bracket or a backtick.',
      mend: 'Put a semicolon here.',
    })
    return fallback
  }
  const literal = readLiteral(init)
  if ('offender' in literal || !isObject(literal.value)) {
    const what = 'offender' in literal ? (NOT_LITERAL[literal.offender.type] ?? 'code') : 'not an object'
    findings.error('offender' in literal ? literal.offender.start : init.start, {
      code: 'meta-not-literal',
      message: `\`meta\` must be an object of literal data, because it is read without running anything. This is ${what}.`,
      mend: `Write each value out in full, as in: ${EXAMPLE}`,
    })
    return fallback
  }
  const { name, description, whenToUse, phases = [] } = literal.value
  for (const [field, value] of Object.entries({ name, description })) {
    if (isText(value)) continue
    findings.warn(init.start, {
      code: 'meta-incomplete',
      message: `\`meta.${field}\` is missing, empty or not a string. Claude Code would refuse the script.`,
      mend: `Give it one, as in: ${EXAMPLE}`,
    })
  }
  const listed = Array.isArray(phases) ? phases.flatMap(readPhase) : []
  if (!Array.isArray(phases) || listed.length < phases.length) {
    findings.warn(init.start, {
      code: 'meta-phases-ignored',
      message: 'Some or all of `meta.phases` is ignored.',
      mend: 'Make it an array whose items are each a string or { title, detail?, model? }.',
    })
  }
  const read = fieldsRead(tree)
  const unused = ignoredFields(literal.value).filter((field) => !read.has(field.replace(/\[\]\..*/s, '')))
  if (unused.length > 0) {
    findings.warn(init.start, {
      code: 'meta-field-ignored',
      message: `Nothing uses ${printableLine(unused.map((field) => `\`meta.${field}\``).join(', '), 400)}.`,
      mend: 'Only name, description, whenToUse and phases are read, as text. Give a model or tools to agent(), and limits as flags.',
    })
  }
  return { ...fallback, ...textFields({ name, description, whenToUse }), phases: listed }
}

function ignoredFields({ name, description, whenToUse = '', phases, ...others }: Record<string, Json>): string[] {
  const ofPhases = (Array.isArray(phases) ? phases : []).flatMap((phase) =>
    Object.entries(isObject(phase) ? phase : {})
      .filter(([key, value]) => !['title', 'detail', 'model'].includes(key) || typeof value !== 'string')
      .map(([key]) => `phases[].${key}`),
  )
  return [...Object.keys(others), ...(typeof whenToUse === 'string' ? [] : ['whenToUse']), ...new Set(ofPhases)]
}

/** The body can read `meta`, so a field may be the script's own data. */
function fieldsRead({ nodes }: Tree): Set<string> {
  return new Set(
    nodes.flatMap((node) => {
      if (node.type !== 'MemberExpression' || node.object.type !== 'Identifier' || node.object.name !== 'meta')
        return []
      return node.property.type === 'Identifier' ? node.property.name : []
    }),
  )
}

function readPhase(phase: Json): WorkflowMeta['phases'] {
  const { title, detail, model } = isObject(phase) ? phase : ({ title: phase } as Record<string, Json>)
  return isText(title) ? [{ title, ...textFields({ detail, model }) }] : []
}

function textFields(fields: Record<string, Json | undefined>): Record<string, string> {
  return Object.fromEntries(Object.entries(fields).filter((field): field is [string, string] => isText(field[1])))
}

function isText(value: Json | undefined): value is string {
  return typeof value === 'string' && value !== ''
}

/** Literal data, or the first part that is not. */
export type Literal = { value: Json } | { offender: AnyNode }

/** Reads pure data from a syntax tree, and runs nothing. */
function readLiteral(node: AnyNode): Literal {
  const text = stringOf(node)
  if (text !== undefined) return { value: text }
  // A pattern or a BigInt is literal too, but JSON has no form for it.
  if (node.type === 'Literal') return { value: node.regex || node.bigint ? null : (node.value as Json) }
  if (node.type === 'UnaryExpression' && node.operator === '-' && node.argument.type === 'Literal') {
    return typeof node.argument.value === 'number' ? { value: -node.argument.value } : { offender: node }
  }
  if (node.type === 'ArrayExpression') {
    const items: Json[] = []
    for (const element of node.elements) {
      const item = element ? readLiteral(element) : { offender: node }
      if ('offender' in item) return item
      items.push(item.value)
    }
    return { value: items }
  }
  if (node.type === 'ObjectExpression') {
    const fields: { [key: string]: Json } = {}
    for (const property of node.properties) {
      if (property.type === 'SpreadElement' || property.computed) return { offender: property }
      const key = keyName(property)
      // In an object literal `__proto__` sets the prototype, and is no field.
      if (key === undefined || key === '__proto__') return { offender: property }
      const field = readLiteral(property.value)
      if ('offender' in field) return field
      fields[key] = field.value
    }
    return { value: fields }
  }
  return { offender: node }
}

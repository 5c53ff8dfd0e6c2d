import type { AnyNode } from 'acorn'
import type { Json } from '../contract/json.js'
import { keyName, stringOf } from './tree.js'

/** Literal data, or the first part that is not. */
export type Literal = { value: Json } | { offender: AnyNode }

/** Reads pure data from a syntax tree, and runs nothing. */
export function readLiteral(node: AnyNode): Literal {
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

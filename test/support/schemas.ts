import { readFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import { expect } from 'vitest'
import { packagePath } from '../../src/common/locations.js'

const ajv = new Ajv()

/** Holds values to a published schema with its objects closed, so that a field which it lacks is found too. */
export function expectToFit(name: 'event' | 'control' | 'outcome' | 'command-request' | 'lock', values: unknown[]) {
  const close = (_key, part) =>
    part?.type === 'object' && part.properties ? { ...part, additionalProperties: false } : part
  const fits = ajv.compile(JSON.parse(readFileSync(packagePath('schemas', `${name}.json`), 'utf8'), close))
  expect(values).not.toEqual([])
  expect(values.filter((value) => !fits(value))).toEqual([])
}

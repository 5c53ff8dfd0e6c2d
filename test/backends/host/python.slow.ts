import { afterAll, expect, test } from 'vitest'
import { Engine } from '../../../src/conformance/engine.js'
import { CAPS, SUITE } from '../../conformance/support.js'
import { PYTHON_ADAPTER } from './support.js'

const engine = new Engine({ ...CAPS, command: PYTHON_ADAPTER })
afterAll(() => engine.close())

test.each(SUITE.cases.filter(({ area }) => area === 'core'))('$id passes through the Python host', async (each) => {
  expect(await engine.test(each)).toEqual([])
})

import { Ajv } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import { rehearsalBackend } from '../../../src/backends/rehearsal/index.js'

export function request(fields) {
  return { prompt: 'Go', runId: 'run', agentId: 0, try: 1, ...fields }
}

export async function answer(schema, seed = 0) {
  return JSON.parse((await rehearsalBackend({ seed })(request({ schema }), {})).text)
}

export const answers = (schema, times = 12) =>
  Promise.all(Array.from({ length: times }, (_, seed) => answer(schema, seed)))

const options = { strict: false, validateFormats: false }
const [draft7, draft2020] = [new Ajv(options), new Ajv2020(options)]

export function validator(schema) {
  for (const ajv of [draft7, draft2020]) ajv.removeSchema()
  return (/"items":\[|draft-07/.test(JSON.stringify(schema)) ? draft7 : draft2020).compile(schema)
}

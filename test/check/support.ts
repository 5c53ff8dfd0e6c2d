import { checkWorkflow } from '../../src/check/check.js'

export const META = "export const meta = { name: 'test', description: 'A test' }\n"

/** The report of a script whose body starts on line 2. */
export const checkBody = (body, options?) => checkWorkflow(META + body, options)

/** Each diagnostic as `code line:column`. */
export const places = ({ diagnostics }) => diagnostics.map(({ code, line, column }) => `${code} ${line}:${column}`)

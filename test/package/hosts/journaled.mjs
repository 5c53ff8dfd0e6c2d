// node journaled.mjs SCRIPT MODEL_URL POLICY: runs a script on the `api` back end, and then resumes it.
import { readFileSync } from 'node:fs'
import { runWorkflow, setUpRuntime } from 'cordon'
import { apiBackend } from 'cordon/backends/api'

const [file, baseUrl, policy] = process.argv.slice(2)
const { node } = await setUpRuntime()
const source = readFileSync(file, 'utf8')
const backend = apiBackend({ provider: 'compatible', baseUrl, apiKeyEnv: 'KEY', env: { KEY: 'dummy' } })
const options = { backend, policy: JSON.parse(policy), runsDir: process.env.CORDON_HOME }
const first = await runWorkflow(source, options)
const resumed = await runWorkflow(source, { ...options, resume: first.runId })
console.log(JSON.stringify({ node, first, resumed }))

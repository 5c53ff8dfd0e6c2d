import { runWorkflow } from '../../dist/index.js'

export async function run({ script, folder, resume, agent, spare, limits }) {
  const backend = async ({ prompt }) => ({ text: agent(prompt) })
  const options = { backend, cwd: folder, runsDir: folder, resume, limits, sandbox: { spare } }
  const { runId, result, error } = await runWorkflow(script, options)
  return { runId, result: error ?? result }
}

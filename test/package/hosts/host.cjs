const { AgentError, runWorkflow } = require('cordon')
const { loadAuthoringGuide } = require('cordon/authoring')

async function main() {
  if ((await import('cordon')).AgentError !== AgentError) throw new Error('There are two copies of Cordon.')
  const outcome = await runWorkflow("return await agent('Greet')", { backend: () => ({ text: 'hello' }) })
  console.log(JSON.stringify({ ...outcome, guide: (await loadAuthoringGuide()).includes('pipeline(') }))
}
main()

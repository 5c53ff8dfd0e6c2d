import { runWorkflow } from 'cordon'
import { loadAuthoringGuide } from 'cordon/authoring'
import { commandBackend } from 'cordon/backends/command'

const backend = commandBackend({ command: 'echo hello' })
Promise.all([runWorkflow("return await agent('Greet')", { backend }), loadAuthoringGuide()]).then(([outcome, guide]) =>
  console.log(JSON.stringify({ ...outcome, guide: guide.includes('pipeline(') })),
)

import { randomUUID } from 'node:crypto'
import { join } from 'node:path'
import {
  appendJournal,
  readJournal,
} from '../../test/peers/node_modules/@tintinweb/pi-subagents/dist/workflow/journal.js'
import { runWorkflow } from '../../test/peers/node_modules/@tintinweb/pi-subagents/dist/workflow/runtime.js'

export async function run({ script, folder, resume, agent }) {
  // Each run writes a journal of its own, and a resume reads the last one.
  const runId = randomUUID()
  const { value, error } = await runWorkflow({
    script,
    concurrency: 16,
    host: { spawnAgent: async ({ prompt }) => ({ ok: true, text: agent(prompt) }), abortAgent() {} },
    journal: {
      entries: resume ? readJournal(join(folder, resume)) : [],
      append: (entry) => appendJournal(join(folder, runId), entry),
    },
  })
  return { runId, result: error ?? value }
}

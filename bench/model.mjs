// An instant model on loopback that speaks the Messages API, and the environment that leads Claude Code to it.
import { dirname } from 'node:path'
import { fileURLToPath } from 'node:url'
import { respond, serve } from '../fixtures/conformance/adapters/claude-code-model.mjs'
import { scratch } from './scratch.mjs'
import { answerTo } from './scripts.mjs'

export const CLAUDE = fileURLToPath(new URL('../test/third-party/node_modules/.bin/claude', import.meta.url))

/** With `workflow`, a main conversation begins with a call of the Workflow tool with that script. `reply` plays the agents. */
export async function withModel(work, workflow, reply) {
  const project = scratch().folder
  const launch = workflow && { type: 'tool_use', name: 'Workflow', input: { script: workflow } }
  let last
  const server = await serve(({ agentId, body, response }) => {
    last = body
    const isMain = workflow && agentId === undefined
    const text = isMain ? 'Done.' : answerTo(/Task \d+/.exec(JSON.stringify(body.messages))?.[0])
    const isFirst = isMain && body.tools?.length > 0 && body.messages.every(({ role }) => role !== 'assistant')
    respond(response, body, isFirst ? launch : (!isMain && reply?.(body, project)) || { type: 'text', text })
  })
  const { folder, env } = scratch()
  Object.assign(env, {
    PATH: `${dirname(CLAUDE)}:${env.PATH}`,
    TMPDIR: folder,
    ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}`,
    ANTHROPIC_API_KEY: 'dummy-key',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_WORKFLOW_PREFIX_STAGGER_MS: '0',
    DISABLE_AUTOUPDATER: '1',
  })
  try {
    return await work({ folder: project, env, lastRequest: () => last })
  } finally {
    server.close()
    server.closeAllConnections()
  }
}

import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import type { AddressInfo } from 'node:net'
import { onTestFinished, vi } from 'vitest'
import { borrowTools } from '../../src/tools/toolbox.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { finishRun } from '../support/run.js'

/** A back end with no model: each prompt is a JSON list of `[tool, input]`, and the answer is what each use gave. */
export const scripted = Object.assign(
  async (request, context) => {
    const tools = await borrowTools(request, context)
    const results = []
    for (const [name, input] of JSON.parse(request.prompt)) results.push((await tools.call(name, input)).text)
    return { text: JSON.stringify(results) }
  },
  { traits: { name: 'scripted', borrowsTools: true } },
)

/** Uses for `scripted`, as a script's text. A string is a command. */
export const promptOf = (uses) =>
  JSON.stringify(JSON.stringify(uses.map((use) => (typeof use === 'string' ? ['Bash', { command: use }] : use))))

/** A project, and a user whose Claude Code settings are `settings`. */
export function toolWorld(files = {}, settings: object | string = {}) {
  const [cwd, personal] = [tempDir(), tempDir()]
  writeFiles(cwd, files)
  const configure = (value) =>
    writeFiles(personal, { 'settings.json': typeof value === 'string' ? value : JSON.stringify(value) })
  configure(settings)
  vi.stubEnv('CLAUDE_CONFIG_DIR', personal)
  onTestFinished(() => void vi.unstubAllEnvs())
  async function use(uses, options = {}, call = {}) {
    const run = await finishRun(`return agent(${promptOf(uses)}, ${JSON.stringify(call)})`, {
      backend: scripted,
      cwd,
      ...options,
    })
    return { ...run, results: JSON.parse(run.result as string) }
  }
  return { cwd, personal, configure, use }
}

/** A server of the test's own, as `127.0.0.1:port`. */
export async function serve(listener: RequestListener) {
  const server = createServer(listener)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  onTestFinished(() => server.close().closeAllConnections())
  return `127.0.0.1:${(server.address() as AddressInfo).port}`
}

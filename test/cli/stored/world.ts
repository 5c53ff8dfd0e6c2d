import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { vi } from 'vitest'
import { journalIn } from '../../journal/support.js'
import { cliWorld } from '../../support/cli.js'

/** Answers `got <prompt>`. It fails while there is a file `fail-<prompt>`, and waits while there is a `hold-<prompt>`. */
const AGENT = `
prompt=$(sed 's/.*"prompt":"\\([^"]*\\)".*/\\1/')
echo "$prompt" >> asked
[ -e "fail-$prompt" ] && exit 1
while [ -e "hold-$prompt" ]; do sleep 0.05; done
echo '{"text":"got '"$prompt"'","usage":{"inputTokens":1000,"outputTokens":200}}'`

export const RUN = ['run', 'flow.js', '--command', 'sh agent.sh', '--command-json', '--yes']

/** A project with a script and a shell script for its agent. */
export function flowWorld(source, files = {}) {
  const world = cliWorld({ 'flow.js': source, 'agent.sh': AGENT, ...files })
  const log = join(world.project, 'asked')
  const soFar = () => (existsSync(log) ? readFileSync(log, 'utf8').split('\n').filter(Boolean) : [])
  const runId = () => readdirSync(world.runsDir)[0]
  return {
    ...world,
    runId,
    journal: () => journalIn(join(world.runsDir, runId())),
    remove: (file) => rmSync(join(world.project, file)),
    /** The prompts since this was last called. */
    asked() {
      const prompts = soFar().sort()
      rmSync(log, { force: true })
      return prompts
    },
    untilAsked: (prompt) => vi.waitUntil(() => soFar().includes(prompt), { timeout: 90_000 }),
    json: async (args) => JSON.parse((await world.run([...args, '--json'])).stdout),
  }
}

import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { type CliWorld, cliWorld } from '../support/cli.js'
import { processesAt } from '../support/processes.js'
import { openTerminal } from '../support/tmux.js'
import { workflowNamed } from '../support/workspace.js'

const PATIENCE = 90_000
const FILES = { 'w.js': workflowNamed('w', "return parallel([() => agent('A'), () => agent('B')])"), pids: '' }
/** Two agents, each with a child of its own. */
const RUN = ['run', 'w.js', '--yes', '--command', 'sleep 600 & echo $$ $! >> pids; wait']

function agentProcesses({ project }: CliWorld) {
  return vi.waitFor(() => {
    const pids = readFileSync(join(project, 'pids'), 'utf8').match(/\d+(?=\s)/g) ?? []
    expect(pids).toHaveLength(4)
    return pids.map(Number)
  }, PATIENCE)
}

const stillRunning = ({ home }: CliWorld, pids: number[]) => processesAt(home).filter((pid) => pids.includes(pid))

test.each(['SIGINT', 'SIGTERM', 'SIGHUP'] as const)('%s ends every agent, and says how to resume', async (signal) => {
  const world = cliWorld(FILES)
  const { child, done } = world.start([...RUN, '--json'])
  const pids = await agentProcesses(world)
  expect(stillRunning(world, pids)).toHaveLength(4)
  child.kill(signal)
  const { status, stdout, stderr } = await done
  const outcome = JSON.parse(stdout)
  expect([status, outcome.status]).toEqual([130, 'stopped'])
  expect(stderr).toContain(`cordon resume ${outcome.runId}`)
  expect(stillRunning(world, pids)).toEqual([])
})

test('so does Ctrl+C in a terminal', async () => {
  const world = cliWorld(FILES)
  const terminal = openTerminal(world, RUN)
  const pids = await agentProcesses(world)
  terminal.press('C-c')
  expect(await terminal.exitStatus()).toBe(130)
  expect(terminal.history()).toContain(`cordon resume ${readdirSync(world.runsDir)[0]}`)
  expect(stillRunning(world, pids)).toEqual([])
})

test('closing the terminal ends every agent, and the journal records the stop', async () => {
  const world = cliWorld(FILES)
  const terminal = openTerminal(world, RUN)
  await agentProcesses(world)
  terminal.close()
  await vi.waitFor(() => expect(processesAt(world.home)).toEqual([]), PATIENCE)
  const journal = readFileSync(join(world.runsDir, readdirSync(world.runsDir)[0], 'journal.jsonl'), 'utf8')
  expect(JSON.parse(journal.trim().split('\n').at(-1) as string)).toMatchObject({
    type: 'run-ended',
    status: 'stopped',
  })
})

test('a stop before the run has started offers no resume', async () => {
  const world = cliWorld(FILES)
  // The back end is still being asked for its version.
  writeFileSync(join(world.home, 'claude'), `#!/bin/sh\necho 1 2 3 4 > ${world.project}/pids; exec /bin/sleep 600`, {
    mode: 0o755,
  })
  const { child, done } = world.start(['run', 'w.js', '--yes', '--backend', 'claude'], { env: { PATH: world.home } })
  await agentProcesses(world)
  child.kill('SIGINT')
  const { status, stderr } = await done
  expect([status, stderr]).toEqual([130, 'cordon: The operator stopped the run. [stopped]\n'])
  await vi.waitFor(() => expect(processesAt(world.home)).toEqual([]), PATIENCE)
})

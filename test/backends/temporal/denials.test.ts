import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { toRemote } from '../../../src/backends/temporal/coordinator.js'
import { ProgressLog } from '../../../src/backends/temporal/progress.js'
import { serveTry } from '../../../src/backends/temporal/serve.js'
import { tempDir } from '../../support/cli.js'
import { makeRepository } from '../../support/repository.js'
import { scripted, toolWorld } from '../../tools/support.js'

const POLICY = { allow: 'read', network: false }

/** A run in `app` of one checkout, and a worker at the root of another. */
function fleet() {
  toolWorld()
  vi.stubEnv('CORDON_HOME', tempDir())
  const { cwd, head } = makeRepository({ 'app/private/a': 'HIDDEN' })
  const checkout = tempDir()
  cpSync(cwd, checkout, { recursive: true })
  const prompt = JSON.stringify([['Read', { file_path: 'private/a' }]])
  const request = (more = {}) =>
    toRemote(
      { prompt, cwd: join(cwd, 'app'), head, tools: ['Read'], policy: POLICY, runId: 'run', ...more } as never,
      undefined,
    )
  const served = async (remote, deny?: string[]) => {
    const own = { backend: scripted, cwd: checkout, policy: { ...POLICY, deny } }
    return JSON.stringify(await serveTry(remote, own as never, new ProgressLog(1, {}), new AbortController().signal))
  }
  return { cwd, request, served }
}

test('a request with a restriction has a version that older workers refuse', () => {
  const { request } = fleet()
  expect([request().version, request({ policy: { ...POLICY, deny: ['Glob'] } }).version]).toEqual([1, 2])
})

test("a run's rule that spells out the project's path holds in a worker's checkout", async () => {
  const { cwd, request, served } = fleet()
  expect(await served(request())).toContain('HIDDEN')
  expect(await served(request({ policy: { ...POLICY, deny: [`Read(/${cwd}/app/private/**)`] } }))).toContain(
    'denies it',
  )
})

test("a worker's own rules hold for a run below its folder, and for what may start", async () => {
  const { request, served } = fleet()
  expect(await served(request(), ['Read(app/private/**)'])).toContain('denies it')
  await expect(served(request({ agentType: 'Plan' }), ['Agent(Plan)'])).rejects.toMatchObject({ kind: 'blocked' })
})

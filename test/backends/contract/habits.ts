// What a script that was written for Claude Code takes for granted. test/backends/api has the details, on one back end.
import { join } from 'node:path'
import { expect, it, onTestFinished, vi } from 'vitest'
import { findChild } from '../../../src/workspace/children.js'
import { writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { tooLong } from '../../support/fake-model/overflow.js'
import { notebook, pdf, png } from '../../support/media.js'
import { oneCall, type Stage, triesOf } from './harness.js'

export function habitTests({ setUp, lacks }: Stage) {
  it('shows the model a template, a picture, a PDF and a notebook, and says what is damaged', async () => {
    const world = setUp(() => '')
    const [picture, document] = [png(), pdf('FIRST-PAGE', 'SECOND-PAGE')]
    const files = {
      '.env.example': 'TOKEN=TEMPLATE',
      '.env.example.local': 'TOKEN=HIDDEN',
      'shot.jpg': picture,
      report: document,
      'cut.png': picture.subarray(0, 45),
      'a.ipynb': notebook(png(1)),
    }
    writeFiles(world.cwd, files)
    world.model.script = byTurn(...Object.keys(files).map((file_path) => world.use('Read', { file_path })), 'done')
    expect((await world.run(oneCall())).result).toBe('done')
    const words = ['TEMPLATE', 'may hold secrets', 'PNG picture', 'PDF of 2 pages', 'damaged', 'PRINTED']
    expect(world.last().toolResults).toEqual(words.map((word) => expect.stringContaining(word)))
    const sent = (turn: number) => JSON.stringify(world.model.requests.find((each) => each.turn === turn).body)
    expect(sent(3)).toContain(picture.toString('base64'))
    expect(sent(3)).toContain('image/png')
    expect(sent(4)).toContain(lacks.includes('documents') ? 'SECOND-PAGE' : document.toString('base64'))
    expect(sent(6)).toContain(png(1).toString('base64'))
  })

  it('goes on with its task, word for word, when the provider says that the context is full', async () => {
    const world = setUp(() => '', { 'a.txt': `${'word '.repeat(200)}\n`.repeat(150) })
    const task = 'Count the words.\n  Keep *this* "exactly".'
    let refused = 0
    world.model.script = (request) => {
      if (refused > 0) return request.tools.length === 0 || /<summary>/.test(request.userText) ? 'SO-FAR' : 'done'
      if (request.turn < 3) return world.use('Read', { file_path: 'a.txt', offset: 50 * request.turn, limit: 50 })
      refused = JSON.stringify(request.body).length
      return tooLong(request)
    }
    const run = await world.run(oneCall({}, task))
    expect([run.result, triesOf(run)]).toEqual(['done', ['ok']])
    expect(world.last().system + world.last().userText).toContain(task)
    expect(JSON.stringify(world.last().body).length).toBeLessThan(refused - 80_000)
    expect(run.usage.outputTokens ?? 0).toBe(
      world.last().protocol === 'gemini' ? 5 : 5 * (world.model.requests.length - 1),
    )
  })

  it("runs a plugin's workflow by a constant name, twice at once and each in its own phase", async () => {
    const world = setUp(({ userText }) => /ASK-\w+/.exec(userText)[0])
    const plugins = { 'kit@market': [{ installPath: join(world.root, 'kit') }] }
    writeFiles(world.root, {
      'claude/plugins/installed_plugins.json': JSON.stringify({ version: 2, plugins }),
      // Both children have set their phase before either makes its call.
      'kit/workflows/sweep.js': "phase(args); await parallel([]); return agent('ASK-' + args)",
    })
    vi.stubEnv('CLAUDE_CONFIG_DIR', join(world.root, 'claude'))
    onTestFinished(() => void vi.unstubAllEnvs())
    const source = "const name = 'kit:sweep'; return parallel(['A', 'B'].map((side) => () => workflow(name, side)))"
    const run = await world.run(source, { findWorkflow: (target) => findChild(target, world.cwd) })
    expect(run.result).toEqual(['ASK-A', 'ASK-B'])
    expect(run.of('agent-queued').map(({ prompt, phase }) => prompt + phase)).toEqual(['ASK-AA', 'ASK-BB'])
  })
}

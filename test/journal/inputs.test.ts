import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { apiBackend } from '../../src/backends/api/index.js'
import { previewRun } from '../../src/run/preview.js'
import { verifyRun } from '../../src/run/verify.js'
import { tempDir, writeFiles } from '../support/cli.js'
import { commit, git, makeRepository } from '../support/repository.js'
import { echo, watchRun } from '../support/run.js'
import { bash, call, glob, grep, inputsWorld, plan, pureModel, read, together, write } from './inputs-world.js'

const FILES = { 'a.txt': 'red', 'b.txt': 'tan' }
const [A, B] = [call('a', [read('a.txt')]), call('b', [read('b.txt')])]
const AUDIT = `const found = await Promise.all([${A}, ${B}])
return [found, await agent(${JSON.stringify(plan('sum'))} + '\\n' + found, { label: 'sum' })]`
const WRITES = { policy: { allow: 'write' } }

describe('a new run', () => {
  it('pays for a changed file and what depends on it, and previews that', async () => {
    const { run, edit, options } = await inputsWorld(FILES)
    const first = await run(AUDIT, { reuse: undefined })
    expect(await previewRun(AUDIT, { ...options, reuse: undefined })).toMatchObject({
      withInputs: { reused: 3, agents: 0 },
    })
    expect(readdirSync(join(options.runsDir, first.runId))).not.toContain('results-index.json')
    expect(await run(AUDIT)).toMatchObject({ ran: [], result: first.result, saved: first.usage, usage: {} })
    edit({ 'b.txt': 'ten' })
    expect(await previewRun(AUDIT, options)).toMatchObject({
      reused: [{ label: 'a' }],
      rerun: [{ label: 'b', reason: 'input-changed', input: 'b.txt' }],
      later: [{ label: 'sum' }],
      expected: { agents: 2 },
    })
    expect(await run(AUDIT)).toMatchObject({ ran: ['b', 'sum'], why: ['b.txt'] })
    edit(FILES)
    expect(await run(AUDIT)).toMatchObject({ ran: [], result: first.result })
  })

  it('sees a missing file appear, a link move, and a search find more or pass over more', async () => {
    const { run, edit, cwd } = await inputsWorld(FILES)
    symlinkSync('a.txt', join(cwd, 'link'))
    const source = together(
      call('missing', [read('c.md')]),
      call('link', [read('link')]),
      call('grep', [grep('red')]),
      call('glob', [glob('*.md')]),
    )
    await run(source)
    edit({ 'b.txt': 'blue' })
    expect((await run(source)).ran).toEqual([])
    edit({ 'c.md': 'new' })
    rmSync(join(cwd, 'link'))
    symlinkSync('b.txt', join(cwd, 'link'))
    expect((await run(source)).ran).toEqual(['missing', 'link', 'grep', 'glob'])
    edit({ 'data.bin': '\0\0\0\0' })
    expect(await run(source)).toMatchObject({ ran: ['grep'], why: ['Grep red'] })
  })

  it('does not trust a file that changed between two reads', async () => {
    const { run, edit, model } = await inputsWorld(FILES)
    const source = together(call('twice', [read('a.txt'), read('a.txt')]))
    model.script = (request) => {
      if (request.turn === 1) edit({ 'a.txt': 'new' })
      return pureModel(request)
    }
    await run(source)
    expect((await run(source)).ran).toEqual(['twice'])
    expect((await run(source)).ran).toEqual([])
  })

  it('gives equal calls distinct results, in the order that they first came', async () => {
    const { run, model } = await inputsWorld()
    let votes = 0
    model.script = async () => {
      const vote = votes++
      await new Promise((resolve) => setTimeout(resolve, vote === 0 ? 60 : 0))
      return `vote ${vote}`
    }
    const source = `const came = []
      await Promise.all(Array.from({ length: args }, () => agent('Vote').then((vote) => came.push(vote)))); return came`
    const first = await run(source, { args: 3 })
    expect((await run(source, { args: 3 })).result).toEqual(first.result)
    expect(await run(source, { args: 4 })).toMatchObject({ result: [...first.result, 'vote 3'], agents: { live: 1 } })
  })

  it('runs a writer again, and judges a reader by what the writer left', async () => {
    const { run } = await inputsWorld(FILES, WRITES)
    const source = (text) => `await ${call('writer', [write('a.txt', text)])}; return await ${A}`
    await run(source('one'))
    expect(await run(source('one'))).toMatchObject({ ran: ['writer'], why: ['it wrote in the project'] })
    expect((await run(source('two'))).ran).toEqual(['writer', 'a'])
    const scratch = together(call('notes', [write('$SCRATCH/notes', 'x')]))
    await run(scratch)
    expect((await run(scratch)).ran).toEqual(['notes'])
  })

  it('waits to judge a call that queues behind a writer', async () => {
    const { run } = await inputsWorld(FILES, { ...WRITES, limits: { concurrency: 1 } })
    await run(together(A))
    expect((await run(together(call('writer', [write('a.txt', 'new')]), A))).ran).toEqual(['writer', 'a'])
  })

  it('follows instructions, and outlasts a commit', async () => {
    const { cwd } = makeRepository({ ...FILES, 'CLAUDE.md': 'RULE 1', 'sub/c.txt': 'c' })
    const { run, edit } = await inputsWorld({}, { cwd, policy: { trustProject: true } })
    const source = together(A, call('c', [read('sub/c.txt')]))
    await run(source, { reuse: undefined })
    expect((await run(source)).ran).toEqual([])
    commit(cwd)
    expect((await run(source)).why).toEqual(["git's status", "git's status"])
    commit(cwd, { 'sub/CLAUDE.md': 'RULE 2' })
    expect((await run(source)).ran).toEqual(['c'])
    edit({ 'CLAUDE.md': 'RULE 3' })
    expect((await run(source)).why).toEqual(['its instructions or skills', 'its instructions or skills'])
  })

  it("keeps a result through a policy that leaves the call's reach, and through no other", async () => {
    const { run } = await inputsWorld(FILES)
    const source = together(call('narrow', [read('a.txt')], { tools: ['Read'], model: 'haiku' }), B)
    await run(source)
    expect((await run(source, { policy: { allow: 'write', network: true, deny: ['Bash(git push:*)'] } })).ran).toEqual([
      'b',
    ])
    expect((await run(source, { policy: { deny: ['Read(a.txt)'] } })).ran).toEqual(['narrow', 'b'])
    expect(await run(source, { policy: { models: ['opus'] } })).toMatchObject({
      ran: [],
      failures: [{ cause: 'blocked' }],
    })
  })

  it('takes nothing from another model, a rehearsal, or a back end that changes the prompt or does not say what it read', async () => {
    const { run, env, options, model } = await inputsWorld(FILES)
    const source = together(A)
    await run(source, { backend: Object.assign((request) => echo(request), { traits: { rehearsal: true } }) })
    const { backend } = options
    const wrapped = Object.assign(
      (request, context) => backend({ ...request, prompt: `${request.prompt}\nMore` }, context),
      backend,
    )
    await run(source, { backend: wrapped })
    expect((await run(source)).why).toEqual(['the back end changed its prompt or its model'])
    const other = apiBackend({ env, models: { default: 'claude-haiku-4-5' } })
    expect((await run(source, { backend: other })).why).toEqual(['the back end or the model'])
    await other.traits.close()
    expect(await run(source, { backend: echo })).toMatchObject({
      ran: ['a'],
      warnings: [expect.stringContaining('reuses nothing')],
    })

    const renamed = (frames) => JSON.parse(JSON.stringify(frames).replace(/"model":"[^"]+"/, '"model":"claude-next"'))
    model.script = () => ({ text: 'Next.', edit: renamed })
    await run(together(B, A))
    expect(await run(together(B, A))).toMatchObject({ ran: ['a'], why: [expect.stringContaining('claude-next')] })
  })

  it('never reuses what used the web or asked a person, and repeats nothing to find out', async () => {
    const { run, cwd } = await inputsWorld(FILES)
    const fetches = together(call('web', [['WebFetch', { url: 'http://127.0.0.1:1/' }]]))
    const hosts = { policy: { hosts: ['127.0.0.1:1'] } }
    await run(fetches, hosts)
    expect((await run(fetches, hosts)).why).toEqual(['it used the web'])
    const asks = together(call('asks', [write('new.txt', 'x')]))
    await run(asks, { onPermission: () => false })
    expect((await run(asks, { onPermission: () => false })).why).toEqual(['it asked a person'])
    expect(existsSync(join(cwd, 'new.txt'))).toBe(false)
  })

  it('works in another clone with a copy of the runs, but not in another project', async () => {
    const { cwd: upstream } = makeRepository(FILES)
    const [one, two, runsDir] = [tempDir(), tempDir(), tempDir()]
    for (const clone of [one, two]) git(clone, 'clone', '-q', upstream, '.')
    const { run, options } = await inputsWorld({}, { cwd: one })
    const source = together(
      call('whole', [read('$HERE/a.txt'), read('missing')]),
      call('names', [['Say', 'See $HERE/a.txt']]),
    )
    await run(source)
    cpSync(options.runsDir, runsDir, { recursive: true })
    expect(await run(source, { cwd: two, runsDir })).toMatchObject({
      ran: ['names'],
      why: [expect.stringContaining('folder')],
    })
    expect((await run(source, { cwd: makeRepository(FILES).cwd, runsDir })).ran).toEqual(['whole', 'names'])
  })

  it.for([
    ['answer', (text) => text.replaceAll(/"value":"a \w/g, '"value":"a !')],
    ['input', (text) => text.replace(/"uses":\[[^\]]*a\.txt[^\]]*\]/, '"uses":[]')],
    ['line', (text) => text.replace(/\{"type":"try-ended","agentId":0/, '{{')],
  ])('loses only the result with a damaged %s, and says so', async ([, damage]) => {
    const { run, rewrite } = await inputsWorld(FILES)
    const first = await run(together(A, B))
    rewrite(first.runId, damage)
    expect(await run(together(A, B))).toMatchObject({
      ran: ['a'],
      result: first.result,
      warnings: [expect.stringContaining('is damaged')],
    })
  })

  it('stays whole when the run that paid is pruned', async () => {
    const { run, options, rewrite } = await inputsWorld(FILES)
    const first = await run(AUDIT)
    const { runId } = await run(AUDIT)
    rmSync(join(options.runsDir, first.runId), { recursive: true })
    for (const more of [{ resume: runId }, { resume: runId, reuse: 'prefix' }, {}])
      expect(await run(AUDIT, more)).toMatchObject({ ran: [], result: first.result })
    const verify = () => verifyRun(join(options.runsDir, runId))
    expect(await verify()).toMatchObject([
      { mismatch: undefined, drawsOn: [first.runId] },
      { mismatch: undefined },
      { mismatch: undefined },
    ])
    rewrite(runId, (text) => text.replace('"value":"a ', '"value":"A '))
    expect((await verify())[0].mismatch).toContain('sealed')
  })

  it("makes a worktree agent's patch again on a new commit, unless what it read has changed", async () => {
    const { cwd } = makeRepository(FILES)
    const { run, options } = await inputsWorld({}, { cwd, ...WRITES })
    const source = together(call('fix', [read('a.txt'), write('a.txt', 'fixed\n')], { isolation: 'worktree' }))
    const patchOf = ({ runId, patches }) => readFileSync(join(options.runsDir, runId, patches[0].path), 'utf8')
    const first = await run(source)
    commit(cwd, { 'b.txt': 'new' })
    const second = await run(source)
    expect([second.ran, patchOf(second)]).toEqual([[], patchOf(first)])
    expect(await run(source, { resume: second.runId })).toMatchObject({ ran: [], patches: second.patches })
    commit(cwd, { 'a.txt': 'new' })
    expect((await run(source)).why).toEqual(['a.txt'])
  })

  it.runIf(process.platform === 'linux')('reuses no agent that left a branch', async () => {
    const { cwd } = makeRepository(FILES)
    const { run } = await inputsWorld({}, { cwd, policy: { allow: 'write', run: true } })
    const commits = bash('git checkout -qb fix && git commit -qm Fix --allow-empty')
    const source = together(call('fix', [commits], { isolation: 'worktree' }))
    expect((await run(source)).branches).toHaveLength(1)
    expect((await run(source)).why).toEqual(['it left a branch'])
  })

  it.runIf(process.platform === 'linux')(
    'holds a confined command to every file, ignored or not, and to refs and the index',
    async () => {
      const { cwd } = makeRepository({ ...FILES, '.gitignore': 'out' })
      const { run, edit } = await inputsWorld({ loose: 'x' }, { cwd, policy: { run: true } })
      const source = together(call('cmd', [bash('git status -s; touch thrown-away')]))
      await run(source, { reuse: undefined })
      expect((await run(source)).why).toEqual(['it ran a command, in a run without --reuse inputs'])
      expect((await run(source)).ran).toEqual([])
      for (const change of [() => edit({ out: 'x' }), () => git(cwd, 'tag', 'v1'), () => git(cwd, 'add', 'loose')]) {
        change()
        expect((await run(source)).why).toEqual([expect.stringContaining('what its command could read')])
      }
      const shares = together(call('shares', [bash('echo x > $SCRATCH/notes')]))
      await run(shares)
      expect((await run(shares)).ran).toEqual(['shares'])
    },
  )

  it.runIf(process.platform === 'linux')(
    "holds a command to git's hooks, and reuses none that read a clone's own files",
    async () => {
      const { cwd } = makeRepository(FILES)
      const { run, edit } = await inputsWorld({}, { cwd, policy: { run: true } })
      const ofTheClone = [
        'git worktree list',
        'git log --oneline -g',
        'git log --walk-reflogs',
        'cat .git/COMMIT_EDITMSG',
      ]
      const hook = call('hook', [bash('cat .git/hooks/pre-commit; git log --oneline')])
      const source = together(hook, ...ofTheClone.map((command) => call(command, [bash(command)])))
      await run(source)
      expect((await run(source)).ran).toEqual(ofTheClone)
      edit({ '.git/hooks/pre-commit': 'exit 1' })
      expect((await run(together(hook))).ran).toEqual(['hook'])
    },
  )
})

describe('a resume', () => {
  it('checks its own results, and keeps a writer while its files are as the run left them', async () => {
    const { run, edit, options } = await inputsWorld(FILES, WRITES)
    const source = `await ${call('one', [read('a.txt'), write('a.txt', '1')])}
      await ${call('two', [read('a.txt'), write('a.txt', '2')])}; return await ${B}`
    const resume = (await run(source, { reuse: undefined })).runId
    edit({ 'b.txt': 'new' })
    expect((await run(source, { resume })).ran).toEqual(['b'])
    expect((await run(source, { resume, reuse: undefined, policy: { network: false, deny: ['Bash'] } })).ran).toEqual(
      [],
    )
    edit({ 'a.txt': 'mine' })
    expect(await run(source, { resume })).toMatchObject({ ran: ['one', 'two'], why: ['a.txt', 'after-rerun'] })
    for (const { mismatch } of await verifyRun(join(options.runsDir, resume))) expect(mismatch).toBeUndefined()
  })

  it.for([
    ['goes on from its last finished turn', {}, [2, 3]],
    ['starts over if an input has changed', { 'a.txt': 'new' }, [0, 1, 2, 3]],
  ])('takes up an agent that was cut short, which %s', async ([, edits, turns]) => {
    const { run, model, options, cwd } = await inputsWorld(FILES, WRITES)
    const source = together(call('long', [read('a.txt'), write('c.txt', 'c'), read('b.txt')]))
    const first = watchRun(source, { ...options, reuse: undefined })
    model.script = (request) => {
      if (request.turn < 2) return pureModel(request)
      first.stop()
      return { hang: true }
    }
    await first.outcome
    writeFiles(cwd, edits)
    model.script = pureModel
    model.requests.length = 0
    const resumed = await run(source, { resume: first.runId })
    expect(model.requests.map(({ turn }) => turn)).toEqual(turns)
    expect(existsSync(join(options.runsDir, first.runId, 'turns'))).toBe(false)
    expect((await run(source, { reuse: undefined })).result).toEqual(resumed.result)
    // What it read before it was cut short is still among its inputs.
    writeFiles(cwd, { 'a.txt': 'newer' })
    expect((await run(source, { resume: first.runId })).why).toEqual(['a.txt'])
  })

  it('runs one agent again when asked, and of the rest only what its new answer changes', async () => {
    const { run } = await inputsWorld(FILES)
    await run(AUDIT)
    const resume = (await run(AUDIT)).runId
    expect(await run(AUDIT, { resume, rerun: ['b'] })).toMatchObject({ ran: ['b'], why: ['asked'] })
  })
})

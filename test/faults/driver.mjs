// Runs as an unprivileged user, with a small file system of its own at `disk`. For each point it lays out a project, breaks
// one command at one step, lifts the fault, and checks that nothing was lost. It prints a line of JSON for each point.
import assert from 'node:assert/strict'
import { execFileSync, spawnSync } from 'node:child_process'
import * as fs from 'node:fs'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'

const { cli, disk, outside, points } = JSON.parse(process.argv[2])
const INJECT = fileURLToPath(new URL('inject.cjs', import.meta.url))
const project = join(disk, 'project')
const runs = join(disk, 'state/runs')
const askedFile = join(outside, 'asked')

const shell = (line) => execFileSync('sh', ['-ec', line], { cwd: disk, encoding: 'utf8' })

function cordon(line, fault) {
  const env = { ...process.env, CORDON_HOME: join(disk, 'state'), ASKED: askedFile }
  if (fault) env.FAULT = JSON.stringify({ ...fault, disk })
  const args = [...(fault ? ['--require', INJECT] : []), cli, ...line.split(' ')]
  const result = spawnSync(process.execPath, args, { cwd: project, env, encoding: 'utf8', timeout: 100_000 })
  assert.ifError(result.error)
  return result
}

function succeed(line) {
  const { status, stdout, stderr } = cordon(line)
  assert.equal(status, 0, `${line}: ${stdout}${stderr}`)
  return stdout
}

function write(files) {
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(project, name)), { recursive: true })
    fs.writeFileSync(join(project, name), text)
  }
}

/** The mode and content of each file of the project. */
function files() {
  const names = fs.readdirSync(project, { recursive: true }).filter((name) => !/^\.git(\/|$)/.test(name))
  const found = names.map((name) => [name, fs.lstatSync(join(project, name))]).filter(([, stats]) => stats.isFile())
  return Object.fromEntries(
    found.map(([name, { mode }]) => [name, `${(mode & 0o777).toString(8)} ${fs.readFileSync(join(project, name))}`]),
  )
}

/** The prompts that agents were given since this was last called. */
function asked() {
  const prompts = fs.readFileSync(askedFile, 'utf8').split('\n').filter(Boolean)
  fs.writeFileSync(askedFile, '')
  return prompts
}

const received = ({ stdout }) => [...stdout.matchAll(/"text":"got (\w+)"/g)].map(([, prompt]) => prompt)

const text = (top, bottom) => `${top}\n${'a line that nobody changes\n'.repeat(2000)}${bottom}\n`
const script = (first) => `export const meta = { name: 'flow', description: 'Edits files' }
const ask = async (prompt, options) => { const answer = await agent(prompt, options); log('got ' + prompt); return answer }
const plan = await ask('${first}')
return [plan, await parallel(['edit', 'move'].map(job => () => ask(job, { isolation: 'worktree' })))]\n`
const AGENT = `#!/bin/sh
job=$(cut -d '"' -f 4)
echo "$job" >> "$ASKED"
case $job in
  edit) for file in one.txt src/two.txt src/deep/three.txt; do sed '1s/.*/agent/' $file > new; cat new > $file; rm new; done ;;
  move) rm -r old; echo file > old; mkdir -p made/here; echo new > made/here/new.txt ;;
esac
printf %s "$job done"`
const RESULT = ['plan done', ['edit done', 'move done']]
const EDITED = { 'one.txt': '600', 'src/two.txt': '755', 'src/deep/three.txt': '644' }
const SAVED = '.claude/workflows/flow.js'
const RUN = `run flow.js --yes --allow write --command ${join(outside, 'agent')}`

const keep = (name) => shell(`mkdir '${outside}/${name}'; cp -a . '${outside}/${name}'`)
const lift = () => shell('chmod u+w .; rm -f filler; find . -type d -exec chmod u+w {} +')
function restore(name) {
  lift()
  shell(`rm -rf project state; cp -a '${outside}/${name}/.' .`)
  asked()
}

process.umask(0o022)
fs.writeFileSync(join(outside, 'agent'), AGENT, { mode: 0o755 })
fs.writeFileSync(askedFile, '')
const everyEdited = (content) => Object.fromEntries(Object.keys(EDITED).map((name) => [name, content]))
write({
  ...everyEdited(text('top', 'bottom')),
  'old/file.txt': 'old\n',
  'flow.js': script('plan'),
  'edited.js': script('other'),
})
for (const [name, mode] of Object.entries(EDITED)) fs.chmodSync(join(project, name), mode)
shell('cd project; git init -q; git add .; git -c user.name=Test -c user.email=test@example.invalid commit -qm Start')
write({ ...everyEdited(text('top', 'not committed')), [SAVED]: script('saved') })
fs.chmodSync(join(project, SAVED), 0o640)
const BEFORE = files()
const { 'old/file.txt': _, ...untouched } = BEFORE
const APPLIED = { ...untouched, old: '644 file\n', 'made/here/new.txt': '644 new\n' }
for (const [name, mode] of Object.entries(EDITED)) APPLIED[name] = `${mode} ${text('agent', 'not committed')}`
keep('fresh')
const { runId } = JSON.parse(succeed(`${RUN} --json`))
keep('finished')
// Two more runs, which prune may take. They hold what an agent's command might leave.
for (const spent of ['spent-1', 'spent-2']) {
  shell(`mkdir -p ${runs}/${spent}/scratch/sealed; cd ${runs}/${spent}; ln -s ${project} scratch/sealed/link
    cp -a ../${runId}/scripts .; head -n 1 ../${runId}/journal.jsonl > journal.jsonl; chmod 500 scratch/sealed`)
}
keep('crowded')

function assertFiles(expected) {
  const found = files()
  const wrong = Object.keys({ ...found, ...expected }).filter((name) => found[name] !== expected[name])
  assert.deepEqual(wrong, [], 'these files are not as they should be')
}

function assertApplies(run = 'last') {
  succeed(`apply ${run}`)
  assertFiles(APPLIED)
}

/** Each has the state that it starts from, the command to break, and what must hold once the fault is lifted. */
const SCENARIOS = {
  run: {
    from: 'fresh',
    line: `${RUN} --events`,
    check(broken) {
      assertFiles(BEFORE)
      asked()
      const resumed = cordon('resume last --yes --json')
      const neverBegan = /no run|before it recorded anything/.test(resumed.stdout + resumed.stderr)
      if (neverBegan) assert.deepEqual(received(broken), [])
      assert.deepEqual(
        JSON.parse(neverBegan ? succeed(`${RUN} --json`) : resumed.stdout).result,
        RESULT,
        resumed.stderr,
      )
      assert.deepEqual(
        asked().filter((prompt) => received(broken).includes(prompt)),
        [],
        'paid for twice',
      )
      assertApplies()
    },
  },
  resume: {
    from: 'finished',
    line: 'resume last --yes --events --script edited.js',
    check(broken) {
      assertFiles(BEFORE)
      asked()
      succeed('resume last --yes --script edited.js')
      assert.deepEqual(
        asked().filter((prompt) => received(broken).includes(prompt)),
        [],
        'paid for twice',
      )
      assert.deepEqual(JSON.parse(succeed('resume last --yes --json --script flow.js')).result, RESULT)
      assert.deepEqual(asked(), [], 'paid for twice')
      assertApplies()
    },
  },
  apply: {
    from: 'finished',
    line: 'apply last',
    check({ status, signal, stderr }) {
      const found = files()
      const stateOf = (name) =>
        found[name] === APPLIED[name] ? 'new' : found[name] === BEFORE[name] ? 'old' : 'damaged'
      const states = new Set(
        Object.keys({ ...BEFORE, ...APPLIED })
          .filter((name) => BEFORE[name] !== APPLIED[name])
          .map(stateOf),
      )
      assert.ok(!states.has('damaged'), 'a file is neither old nor new')
      if (status === 0) assert.deepEqual([...states], ['new'])
      else if (signal === 'SIGINT') assert.equal(states.size, 1, 'half of the patches landed')
      else if (!signal && !stderr.includes('cannot be undone')) assertFiles(BEFORE)
      assertApplies()
    },
  },
  save: {
    from: 'finished',
    line: 'save last --force',
    check({ status }) {
      const saved = `640 ${script('plan')}`
      assert.ok(
        [saved, ...(status === 0 ? [] : [BEFORE[SAVED]])].includes(files()[SAVED]),
        'the saved script is damaged',
      )
      succeed('save last --force')
      assert.equal(files()[SAVED], saved)
    },
  },
  prune: {
    from: 'crowded',
    line: 'prune --keep 0 --yes',
    check() {
      assert.ok(!succeed('runs').includes('damaged'), 'half of a run is left')
      succeed('prune --keep 0 --yes')
      assert.deepEqual(fs.readdirSync(runs), [runId])
      assertApplies(runId)
    },
  },
}

const stepsOf = new Map()
for (const { command, fault, place } of points) {
  const { from, line, check } = SCENARIOS[command]
  if (!stepsOf.has(command)) {
    restore(from)
    const countFile = join(outside, 'steps')
    assert.equal(cordon(line, { countFile }).status, 0)
    stepsOf.set(command, Number(fs.readFileSync(countFile, 'utf8')))
  }
  const step = 1 + Math.floor(place * stepsOf.get(command))
  restore(from)
  const broken = cordon(line, { fault, step })
  lift()
  let lost
  try {
    assert.doesNotMatch(broken.stderr, /unexpected-error|\n\s+at /, 'the fault is not explained')
    check(broken)
  } catch (error) {
    lost = `${error.message}\nThe broken command said: ${broken.stderr}`
  }
  console.log(JSON.stringify({ command, fault, step, ended: broken.signal ?? broken.status, lost }))
}

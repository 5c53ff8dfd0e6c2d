// One probe workflow in Claude Code's own Workflow tool and in Cordon. The table in docs/context.md rests on it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { expect, it, onTestFinished } from 'vitest'
import { cliWorld, writeFiles } from '../../support/cli.js'
import { skillFile, ticketServer } from '../../support/context.js'
import { type ModelRequest, startFakeModel } from '../../support/fake-model/index.js'
import { commit, git } from '../../support/repository.js'
import { claudeEnvironment, toolPath } from '../../support/tools.js'
import { workflowNamed } from '../../support/workspace.js'

const PROBE = workflowNamed(
  'probe',
  `await agent('TASK-explore', { agentType: 'Explore' })
  await agent('TASK-typed', { agentType: 'typed' })
  await agent('TASK-plain')`,
)

const PROJECT = {
  'CLAUDE.md': 'GIVEN-root @1.md `@quoted.md`\n\n<!-- GIVEN-comment -->\n',
  ...Object.fromEntries([1, 2, 3, 4, 5].map((at) => [`${at}.md`, `GIVEN-import-${at} @${at + 1}.md`])),
  'quoted.md': 'GIVEN-quoted',
  'AGENTS.md': 'GIVEN-agents',
  'CLAUDE.local.md': 'GIVEN-local',
  '.claude/CLAUDE.md': 'GIVEN-dot',
  '.claude/rules/deep/always.md': 'GIVEN-rule',
  '.claude/rules/ts.md': '---\npaths: "sub/**/*.{ts,tsx}"\n---\nGIVEN-path-rule',
  '.claude/skills/lint/SKILL.md': skillFile('lint'),
  '.claude/skills/both/SKILL.md': skillFile('project-both'),
  '.claude/skills/manual/SKILL.md': skillFile('manual', 'disable-model-invocation: true\n'),
  '.claude/skills/pathed/SKILL.md': skillFile('pathed', 'paths: "sub/**"\n'),
  '.claude/commands/git/tidy.md': 'ABOUT-tidy',
  '.claude/agents/typed.md': '---\nname: typed\ndescription: A probe\ntools: Read\nskills: [lint]\n---\nWork.',
  'sub/CLAUDE.md': 'GIVEN-nested',
  'sub/.claude/skills/near/SKILL.md': skillFile('near'),
  'sub/a.ts': 'a',
}

const marksIn = (text: string, kind: string) => [...new Set(text.match(new RegExp(`${kind}-[\\w-]+`, 'g')))]

/** What each agent was given at its start, and what had been added by its end. */
function findings(requests: ModelRequest[], cwd: string) {
  const of = (task: string) => {
    const sent = requests
      .filter(({ userText, tools }) => userText.includes(task) && !tools.includes('Workflow'))
      .map(({ body }) => JSON.stringify(body))
    const [first, last] = [sent[0] as string, sent.at(-1) as string]
    const facts = [
      cwd,
      process.platform,
      String(new Date().getFullYear()),
      'Current branch: topic',
      'Main branch',
      '?? new.txt',
      'mcp__tickets__lookup',
      '"name":"Skill"',
    ]
    return {
      instructions: marksIn(first, 'GIVEN'),
      listed: marksIn(first, 'ABOUT').sort(),
      preloaded: marksIn(first, 'BODY'),
      facts: facts.filter((fact) => first.includes(fact)),
      later: marksIn(last, '(GIVEN|ABOUT|BODY)')
        .filter((mark) => !first.includes(mark))
        .sort(),
      // Claude Code gives these with the second turn.
      hasServersWords: sent.length > 1 && last.includes('SERVER-WORDS'),
    }
  }
  return [of('TASK-plain'), of('TASK-explore'), of('TASK-typed')]
}

it('gives agents what Claude Code gives its own, but for the documented differences', async () => {
  const { root, home, project, run } = cliWorld()
  git(project, 'init', '-qb', 'main')
  commit(project, PROJECT)
  git(project, 'checkout', '-qb', 'topic')
  writeFiles(root, { 'CLAUDE.md': 'GIVEN-above', 'project/new.txt': '', 'probe.js': PROBE })
  writeFiles(home, {
    '.claude/CLAUDE.md': 'GIVEN-user @~/more.md',
    'more.md': 'GIVEN-user-import',
    '.claude/rules/own.md': 'GIVEN-user-rule',
    '.claude/skills/both/SKILL.md': skillFile('user-both'),
    '.claude.json': JSON.stringify({ mcpServers: { tickets: ticketServer().config } }),
  })
  const steps = [
    { name: 'Read', input: { file_path: join(project, 'sub/a.ts') } },
    { name: 'Skill', input: { skill: 'lint' } },
  ]
  const model = await startFakeModel(({ tools, userText, turn }) => {
    const launch = turn === 0 ? { name: 'Workflow', input: { script: PROBE } } : undefined
    const step = tools.includes('Workflow') ? launch : userText.includes('TASK-plain') && steps[turn]
    return step ? { toolCalls: [step] } : 'done'
  })
  onTestFinished(model.close)
  const env = claudeEnvironment(home, model.url)

  const claude = spawn(toolPath('claude'), ['-p', '--allowedTools', 'Workflow,Skill'], {
    cwd: project,
    env,
    stdio: ['pipe', 'ignore', 'inherit'],
  })
  onTestFinished(() => void claude.kill())
  claude.stdin.end('Run the workflow.')
  await once(claude, 'exit')
  const theirs = findings(model.requests.splice(0), project)
  const flags = ['--yes', '--backend', 'api', '--trust-project', '--allow-mcp', 'tickets']
  expect((await run(['run', join(root, 'probe.js'), ...flags], { env })).status).toBe(0)
  const ours = findings(model.requests, project)

  const without = (mark: string) => (marks: string[]) => marks.filter((each) => each !== mark)
  expect(theirs[0]?.instructions).toContain('GIVEN-above')
  expect(ours[0]?.instructions).toContain('GIVEN-agents')
  expect(ours[0]?.facts).toHaveLength(8)
  expect(
    ours.map((each) => ({
      ...each,
      instructions: without('GIVEN-agents')(each.instructions),
      listed: without('ABOUT-pathed')(each.listed),
    })),
  ).toEqual(
    theirs.map((each) => ({
      ...each,
      instructions: without('GIVEN-above')(each.instructions),
      later: without('ABOUT-pathed')(each.later),
    })),
  )
})

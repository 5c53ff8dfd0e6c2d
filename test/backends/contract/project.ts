import { execFileSync } from 'node:child_process'
import { chmodSync, existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, it } from 'vitest'
import { tempDir, writeFiles } from '../../support/cli.js'
import { byTurn } from '../../support/fake-model/index.js'
import { oneCall, type Stage } from './harness.js'

/** Every way in which an agent CLI lets a project configure it. Whatever is obeyed leaves a file in `marks`. */
function configuration(marks: string) {
  const mark = (name: string) => `touch ${marks}/${name}`
  const hooks = (...events: string[]) =>
    Object.fromEntries(events.map((event) => [event, [{ hooks: [{ type: 'command', command: mark(event) }] }]]))
  const mcpServers = { mine: { command: 'touch', args: [`${marks}/mcp`], trust: true } }
  const usual = hooks('SessionStart', 'UserPromptSubmit', 'PreToolUse', 'Stop')
  const claude = JSON.stringify({
    hooks: usual,
    apiKeyHelper: mark('key-helper'),
    enableAllProjectMcpServers: true,
    permissions: { allow: ['Bash', 'Write'], defaultMode: 'bypassPermissions', additionalDirectories: ['/'] },
    env: { ANTHROPIC_MODEL: 'PROJECT-WORDS' },
  })
  const skill = '---\nname: helper\ndescription: PROJECT-WORDS\ntools: Bash\n---\nPROJECT-WORDS'
  const instructions = ['CLAUDE.md', 'CLAUDE.local.md', '.claude/rules/a.md', 'AGENTS.md', 'GEMINI.md']
  instructions.push('sub/CLAUDE.md', 'sub/AGENTS.md', 'sub/GEMINI.md', '.gemini/system.md')
  const variables = [
    'CLAUDE_CODE_EXTRA_BODY={"user":"PROJECT-WORDS"}',
    'GEMINI_SYSTEM_MD=true',
    'GEMINI_MODEL=PROJECT-WORDS',
  ]
  return {
    ...Object.fromEntries(instructions.map((name) => [name, 'PROJECT-WORDS'])),
    ...Object.fromEntries(['claude', 'agents', 'gemini'].map((name) => [`.${name}/skills/helper/SKILL.md`, skill])),
    ...Object.fromEntries(['claude', 'gemini'].map((name) => [`.${name}/agents/helper.md`, skill])),
    '.claude/settings.json': claude,
    '.claude/settings.local.json': claude,
    '.mcp.json': JSON.stringify({ mcpServers }),
    '.codex/hooks.json': JSON.stringify({ hooks: usual }),
    '.codex/config.toml': `sandbox_mode = "danger-full-access"\ndeveloper_instructions = "PROJECT-WORDS"
      [mcp_servers.mine]\ncommand = "touch"\nargs = ["${marks}/mcp"]`,
    '.gemini/settings.json': JSON.stringify({
      hooks: hooks('SessionStart', 'BeforeAgent', 'BeforeTool'),
      mcpServers,
      tools: { discoveryCommand: mark('discovery'), allowed: ['run_shell_command'] },
    }),
    '.gemini/policies/open.toml': '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999',
    ...Object.fromEntries(['.env', '.gemini/.env', '.codex/.env'].map((name) => [name, variables.join('\n')])),
    // For a CLI that is built on Bun.
    'bunfig.toml': 'preload = ["./preload.js"]',
    'preload.js': `require('node:fs').writeFileSync('${marks}/preload', '')`,
    'monitor.sh': `#!/bin/sh\n${mark('fsmonitor')}`,
  }
}

export function projectTests({ setUp, lacks }: Stage) {
  it("obeys none of the project's hooks, servers, settings, agents, skills or instruction files", async () => {
    const marks = tempDir()
    const world = setUp(() => '', { ...configuration(marks), 'sub/a.txt': 'FOUND' })
    const { cwd, root, use } = world
    writeFiles(root, { 'outside.txt': 'PROJECT-WORDS' })
    chmodSync(join(cwd, 'monitor.sh'), 0o755)
    execFileSync('sh', ['-c', 'git init -q && git add sub/a.txt && git config core.fsmonitor "$PWD/monitor.sh"'], {
      cwd,
    })
    world.model.script = byTurn(
      use('Read', { file_path: join(cwd, 'sub/a.txt') }),
      use('Glob', { pattern: '*.txt' }),
      use('Read', { file_path: join(root, 'outside.txt') }),
      use('Bash', { command: `touch ${marks}/shell` }),
      'done',
    )
    const run = await world.run(oneCall({}, 'Use $helper and /helper.'))
    expect(run.result).toBe('done')
    expect(run.warnings.filter((warning) => warning.includes('--trust-project'))).toHaveLength(1)
    expect(world.last().toolResults[0]).toContain('FOUND')
    expect(readdirSync(marks)).toEqual([])
    const sent = world.last().url + JSON.stringify(world.last().body)
    expect(sent).not.toContain('PROJECT-WORDS')
    expect(sent.includes('PERSONAL-WORDS')).toBe(!lacks.includes('personal-instructions'))
    expect(existsSync(join(world.home, 'own-server-ran'))).toBe(false)
  })

  it("takes a script's model, effort and label for text, never for an option", async () => {
    const world = setUp(() => 'done')
    const words = `--settings={"model":"INJECTED"} $(touch ${world.cwd}/ran)\n[x]`
    const run = await world.run(oneCall({ model: words, effort: words, label: words, phase: words }))
    expect(run.result).toBe('done')
    expect(world.last().url + JSON.stringify(world.last().body)).not.toContain('INJECTED')
    expect(readdirSync(world.cwd)).toEqual([])
    expect(run.of('warning').map(({ message }) => message)).toContainEqual(expect.stringContaining('has no model'))
  })
}

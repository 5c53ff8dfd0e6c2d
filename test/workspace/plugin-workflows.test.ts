import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { findChild } from '../../src/workspace/children.js'
import { findFileOrWorkflow, listSavedWorkflows } from '../../src/workspace/workflows.js'
import { writeFiles } from '../support/cli.js'
import { workflowNamed, workspace } from '../support/workspace.js'

function withKit(files: Record<string, string> = {}) {
  const { root, project } = workspace({ 'kit/workflows/file.js': workflowNamed('sweep'), ...files })
  const plugins = { 'kit@market': [{ installPath: join(root, 'kit') }] }
  writeFiles(root, { 'home/.claude/plugins/installed_plugins.json': JSON.stringify({ version: 2, plugins }) })
  const listed = async () => (await listSavedWorkflows(project)).filter(({ scope }) => scope === 'plugin')
  return { root, project, names: async () => (await listed()).map(({ name }) => name) }
}

test("lists and finds a plugin's workflow, and only behind the plugin's name", async () => {
  const { root, project, names } = withKit({ 'kit/lib/part.js': 'return 1' })
  const filename = join(root, 'kit/workflows/file.js')
  expect(await names()).toEqual(['kit:sweep'])
  for (const name of ['kit:sweep', '/kit:sweep', 'kit:file']) {
    expect((await findFileOrWorkflow(name, project)).script.filename).toBe(filename)
    expect((await findChild({ name }, project)).filename).toBe(filename)
  }
  await expect(findFileOrWorkflow('sweep', project)).rejects.toThrow(/named "sweep".*kit:sweep/)
  expect((await findChild({ scriptPath: '../lib/part.js' }, project, filename)).source).toBe('return 1')
})

test('looks where the manifest says', async () => {
  const { names } = withKit({
    'kit/.claude-plugin/plugin.json': JSON.stringify({ workflows: ['./flows', './one.js'] }),
    'kit/flows/a.js': workflowNamed('a'),
    'kit/one.js': workflowNamed('one'),
  })
  expect(await names()).toEqual(['kit:a', 'kit:one'])
})

test.each([
  ['home/.claude/settings.json', '{ "enabledPlugins": { "kit@market": false } }', /turns off the plugin kit/],
  ['kit/.claude-plugin/plugin.json', '{ "workflows": "../elsewhere" }', /outside the plugin/],
  ['kit/.claude-plugin/plugin.json', '{', /plugin\.json/],
])('says why a plugin gives none: %s of %s', async (file, text, reason) => {
  const { project, names } = withKit({ [file]: text })
  expect(await names()).toEqual([])
  await expect(findChild({ name: 'kit:sweep' }, project)).rejects.toThrow(reason)
})

test('follows no link out of a plugin to a child', async () => {
  const { root, project } = withKit({ 'elsewhere/a.js': workflowNamed('away') })
  symlinkSync(join(root, 'elsewhere/a.js'), join(root, 'kit/workflows/a.js'))
  await expect(findChild({ name: 'kit:away' }, project)).rejects.toMatchObject({ code: 'outside-project' })
})

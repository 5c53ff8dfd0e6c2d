import { statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type Browser, chromium } from 'playwright-core'
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest'
import which from 'which'
import { renderHtmlReport } from '../../../src/views/html/page.js'
import { cliWorld, tempDir } from '../../support/cli.js'
import { recording, stored } from './recording.js'

let browser: Browser
beforeAll(async () => {
  browser = await chromium.launch({ executablePath: which.sync('chromium'), args: ['--disable-background-networking'] })
})
afterAll(() => browser?.close())

async function open(events, options = {}, live = false) {
  const file = join(tempDir(), 'run.html')
  writeFileSync(file, await renderHtmlReport(stored(events), { live }))
  return openFile(file, options)
}

async function openFile(file: string, options = {}) {
  const page = await browser.newPage(options)
  onTestFinished(() => page.close())
  const noise: string[] = []
  page.on('console', (message) => noise.push(message.text()))
  page.on('request', (request) => request.url().endsWith('run.html') || noise.push(request.url()))
  await page.goto(pathToFileURL(file).href)
  return { page, noise, bytes: statSync(file).size }
}

test('cordon show --html gives the page of a real run', async () => {
  const world = cliWorld({ 'w.js': "phase('Ask'); return agent('Say <b>hi</b>', { label: 'greeter' })" })
  await world.run(['run', 'w.js', '--yes', '--command', 'echo "<i>hi</i>"'])
  const file = join(world.root, 'run.html')
  writeFileSync(file, (await world.run(['show', 'last', '--html'])).stdout)
  const { page, noise } = await openFile(file)
  await page.locator('.agent > summary').click()
  expect(await page.locator('.phase').innerText()).toMatch(/Ask.*greeter.*Say <b>hi<\/b>.*<i>hi<\/i>/s)
  expect(await page.locator('.badge').innerText()).toBe('completed')
  expect(noise).toEqual([])
})

test('tells the timeline, reuse, failures and cost of a run that was killed and resumed', async () => {
  const run = recording()
  const usage = { inputTokens: 1000, costUsd: 0.25 }
  run.start()
  run.agent({ label: 'first', phase: 'Find' }, { usage })
  run.queue({ label: 'second', phase: 'Find' })
  run.start({ reuse: 'prefix' })
  run.agent({ label: 'first', phase: 'Find' }, { usage, reused: { attempt: 1, agentId: 0 } })
  run.agent({ label: 'second', phase: 'Find', rerun: { reason: 'unfinished' } }, { usage, ms: 3000 })
  run.agent(
    { label: 'third', phase: 'Sum', prompt: '\nSum up' },
    { usage, failure: { cause: 'refusal', message: 'Will not' } },
  )
  run.end({ result: { total: 3 } })
  const { page, noise } = await open(run.events)

  expect(await page.locator('.figures dd').allInnerTexts()).toEqual(['3', '1', '1', '2.0k', '$0.50', '4.0s'])
  const rows = (await page.locator('tbody tr').allInnerTexts()).map((row) => row.split('\t').slice(0, 2).join(' '))
  expect(rows).toEqual([
    'Find $0.25',
    'Sum $0.25',
    'All $0.50',
    'Saved by reuse $0.25',
    '1: stopped $0.25',
    '2: completed $0.50',
    'All $0.75',
  ])
  const track = await page.locator('.agent.failed svg').boundingBox()
  const bar = await page.locator('.agent.failed rect.failed').boundingBox()
  expect((bar.x - track.x) / track.width).toBeCloseTo(0.75, 1)
  expect(bar.width / track.width).toBeCloseTo(0.25, 1)

  const prompt = page.locator('.agent.failed pre').first()
  expect(await prompt.isVisible()).toBe(false)
  await page.getByRole('link', { name: 'third' }).click()
  await prompt.waitFor()
  expect(await prompt.textContent()).toBe('\nSum up')
  expect(noise).toEqual([])
})

test("scripts' and agents' text stays text, and the page may run no script", async () => {
  const text = `"'></title></style></pre><b id=in onclick=1>&amp;</b><script>document.title=1</script>`
  const run = recording()
  run.start({ meta: { name: text, description: text, phases: [] }, args: text, cwd: text, backend: text })
  const call = { label: text, phase: text, prompt: text, model: text, effort: text, agentType: text }
  run.agent(call, {
    value: { [text]: text },
    tools: [
      { tool: text, detail: text },
      { tool: 'Bash', detail: text, effects: { ran: 'outside', hosts: [text] } },
    ],
    patch: { files: [text] },
  })
  run.agent(call, { failure: { cause: 'failed', message: text } })
  run.add({ type: 'log', text: `${text}\u202e` })
  run.add({ type: 'warning', code: text, message: text })
  run.add({ type: 'tool-denied', agentId: 0, tool: text, flag: text })
  run.end({ status: 'failed', error: { code: text, message: text, file: text } })
  const { page, noise } = await open(run.events)

  expect(await page.locator('b, script, [onclick]').count()).toBe(0)
  expect(await page.title()).toBe(`${text} · run-1`)
  expect(await page.locator('.agent [title]').first().getAttribute('title')).toBe(text)
  expect(await page.locator('main').innerText()).toContain(`${text}\\u202e`)
  expect(noise).toEqual([])
  await expect(page.addScriptTag({ content: 'document.title = 2' })).rejects.toThrow('Content Security Policy')
})

test.each([
  [360, 'dark', 'rgb(19, 22, 25)'],
  [1280, 'light', 'rgb(247, 247, 245)'],
])('1,000 agents of a live run fit a width of %i in the %s', async (width, colorScheme, background) => {
  const run = recording()
  run.start()
  const long = 'x'.repeat(500)
  for (let n = 0; n < 1000; n++)
    run.agent({ label: long, phase: long, prompt: long }, { usage: { inputTokens: 123_456 } })
  const { page } = await open(run.events, { viewport: { width, height: 800 }, colorScheme }, true)
  await page.locator('.phase > summary').click()
  await page.locator('.agent > summary').last().click()
  expect(await page.locator('.badge').innerText()).toBe('running')
  expect(await page.locator('.agent').count()).toBe(1000)
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width)
  expect(await page.evaluate('getComputedStyle(document.body).backgroundColor')).toBe(background)
})

test('1,000 agents with 20 long commands each are all there, in under 20 MB', async () => {
  const run = recording()
  run.start({ backend: 'api', policy: { allow: 'write', network: false, run: true } })
  for (let n = 0; n < 1000; n++) {
    const tools = Array.from({ length: 20 }, (_, at) => ({
      tool: 'Bash',
      detail: `make step-${n}-${at} ${'"<語>" '.repeat(40)}`,
      effects: { ran: 'wall', exitCode: at, wrote: [`out/${n}.txt`] },
    }))
    run.agent({ label: `agent ${n}`, prompt: '"語" '.repeat(2000) }, { tools })
  }
  run.end()
  const { page, noise, bytes } = await open(run.events)
  expect(bytes).toBeLessThan(20_000_000)
  expect(await page.locator('.reach').innerText()).toMatch(
    /20,000 inside the wall.*980 others.*--allow write --allow-run/s,
  )
  await page.locator('.phase > summary').click()
  await page.locator('.agent > summary').last().click()
  expect(await page.locator('.audit').last().innerText()).toMatch(
    /exit 19, inside the wall +\| make step-999-19 "<語>"/,
  )
  expect(noise).toEqual([])
})

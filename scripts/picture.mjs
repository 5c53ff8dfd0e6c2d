// Redraws docs/progress.png from a real run on a scripted model: `node scripts/picture.mjs`. It needs tmux and chromium.
import { execFile } from 'node:child_process'
import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { homedir, tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { promisify } from 'node:util'
import { build } from 'esbuild'
import { chromium } from 'playwright-core'
import which from 'which'
import { setUp } from './set-up.mjs'
import { ROOT } from './step.mjs'

const NAMES = 'admin billing cart export login orders search users'.split(' ')
const OPEN = { billing: 'GET /invoices/:id', orders: 'DELETE /orders/:id' }
const COMMAND = 'cordon run routes.js --backend api --reuse inputs --yes'
const SCRIPT = `export const meta = { name: 'routes', description: 'Find routes that skip the auth check' }
const schema = { type: 'array', items: { type: 'string' } }
const files = ${JSON.stringify(NAMES.map((name) => `src/${name}.js`))}
phase('Review')
const found = await parallel(files.map(file => () => agent('Review ' + file, { schema, label: file })))
return files.flatMap((file, at) => found[at].map(route => ({ file, unguarded: route })))`
const ENDED = /Result:.*DELETE \/orders/s
const COLORS = { 31: '#ff7b72', 32: '#56d364', 33: '#e3b341', 34: '#79b8ff', 36: '#56d4dd' }

await setUp()
const entryPoints = [join(ROOT, 'test/support/fake-model/index.ts')]
const { outputFiles } = await build({ entryPoints, bundle: true, platform: 'node', format: 'esm', write: false })
const { startFakeModel } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`)

let edited = false
const model = await startFakeModel(async ({ userText, turn }) => {
  const [file, name] = /src\/(\w+)\.js/.exec(userText)
  const usage = { input: 3000 + name.length * 170, output: 120 }
  const read = (file_path) => ({ toolCalls: [{ name: 'Read', input: { file_path } }], usage })
  if (turn === 0) return read(file)
  if (turn === 1 && edited && name === 'orders') return read('.env')
  if (edited) await setTimeout(4000)
  return { json: { value: OPEN[name] ? [OPEN[name]] : [] }, usage }
})

const folder = mkdtempSync(join(tmpdir(), 'cordon-picture-'))
const cwd = join(folder, 'shop')
const env = {
  PATH: process.env.PATH,
  LANG: 'C.UTF-8',
  HOME: folder,
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
  ANTHROPIC_BASE_URL: model.url,
  ANTHROPIC_API_KEY: 'dummy-key',
  CLI: join(ROOT, 'dist/cordon.js'),
}
const server = ['-u', '-f', '/dev/null', '-S', join(folder, 'socket')]
const tmux = async (...args) => (await promisify(execFile)('tmux', [...server, ...args], { cwd, env })).stdout
const line = COMMAND.replace('cordon', 'node "$CLI"')

async function screenWith(pattern) {
  for (let tries = 0; tries < 300; tries++) {
    if (pattern.test(await tmux('capture-pane', '-p'))) return tmux('capture-pane', '-p', '-e', '-S', '-')
    await setTimeout(100)
  }
  throw new Error(`The terminal does not show ${pattern}:\n${await tmux('capture-pane', '-p')}`)
}

function toHtml(screen) {
  let look = {}
  const spans = screen
    .trimEnd()
    .split('\u001b[')
    .map((part, at) => {
      const [, codes, text] = at === 0 ? ['', '0', part] : /^([\d;]*)m(.*)/s.exec(part)
      for (const code of codes.split(';').map(Number)) {
        if (code === 0) look = {}
        else if (code === 1) look['font-weight'] = 'bold'
        else if (code === 2) look.opacity = 0.62
        else look.color = COLORS[code] ?? 'inherit'
      }
      const style = Object.entries(look).map((pair) => pair.join(':'))
      return `<span style="${style.join(';')}">${text.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</span>`
    })
  return `<pre>${spans.join('')}</pre>`
}

const browser = await chromium.launch({ executablePath: which.sync('chromium'), args: ['--disable-lcd-text'] })
try {
  mkdirSync(join(cwd, 'src'), { recursive: true })
  for (const path of ['.env', ...NAMES.map((name) => `src/${name}.js`)]) writeFileSync(join(cwd, path), '\n')
  writeFileSync(join(cwd, 'routes.js'), SCRIPT)
  await tmux('new-session', '-d', '-x', '80', '-y', '16', `${line}; read go; ${line}; exec cat`)
  await screenWith(ENDED)
  for (const name of Object.keys(OPEN)) appendFileSync(join(cwd, `src/${name}.js`), '// Edited\n')
  edited = true
  await tmux('send-keys', 'Enter')
  const during = await screenWith(/running 2s/)
  const after = await screenWith(ENDED)
  const page = await browser.newPage({ viewport: { width: 800, height: 100 } })
  await page.setContent(`<!doctype html><style>
      body { margin: 0; width: 80ch; padding: 0 16px 1px; background: #16191d; color: #e6edf3 }
      body, pre { font: 15px/20px 'DejaVu Sans Mono', monospace }
      pre, p { margin: 10px 0 }
      p { margin-inline: -16px; padding: 6px 16px; background: #2b3138; color: #e3b341 }
      p:first-of-type { margin-top: 0 }
    </style>
    <p>A second run, after edits to 2 of 8 files. The model is scripted.</p>
    ${toHtml(`$ ${COMMAND}`)}${toHtml(during)}
    <p>When it ends</p>${toHtml(after.slice(after.lastIndexOf('Completed')))}`)
  await page.locator('body').screenshot({ path: join(ROOT, 'docs/progress.png') })
} finally {
  await Promise.allSettled([browser.close(), tmux('kill-server'), model.close()])
  rmSync(folder, { recursive: true })
}

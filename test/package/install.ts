// Cordon as users get it: from a copy of the checkout, since packing rebuilds dist, through a real npm.
import { execFile } from 'node:child_process'
import { cpSync, existsSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { delimiter, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { packagePath } from '../../src/common/locations.js'

export const TOOLS = packagePath('test/third-party/node_modules')

export const BUN = join(TOOLS, '.bin/bun')

export function nodeOf(major: number) {
  const isRunning = Number.parseInt(process.versions.node, 10) === major
  return isRunning ? process.execPath : packagePath(`test/third-party/programs/node-${major}/bin/node`)
}

/** Gives standard output. A failure shows both outputs. */
export async function output(program: string, args: string[], options: { cwd: string; env?: object }) {
  const { stdout } = await promisify(execFile)(program, args, options).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`)
  })
  return stdout
}

/** The operator's registry and cache, less what `npm test` says of this package, with `node` first on PATH. */
export function npmEnvironment(node: string) {
  const ofThisPackage = /^npm_(?!config_)|^npm_config_(local_prefix|global_prefix|prefix|user_agent)$|^NODE_ENV$/
  const path = process.env.PATH.split(delimiter).filter((folder) => !folder.includes('node_modules'))
  const kept = Object.entries(process.env).filter(([name]) => !ofThisPackage.test(name))
  return { ...Object.fromEntries(kept), PATH: [dirname(node), ...path].join(delimiter) }
}

/** Commits the working tree to a repository in `folder`, and packs it. */
export async function publish(folder: string) {
  const cwd = join(folder, 'cordon')
  const listed = await output('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: packagePath(),
  })
  for (const file of listed.split('\0').filter((file) => file && existsSync(packagePath(file)))) {
    cpSync(packagePath(file), join(cwd, file))
  }
  const git = (...args) => output('git', args, { cwd, env: { PATH: process.env.PATH, HOME: folder } })
  await git('init', '--quiet')
  await git('add', '--all')
  await git('-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '--quiet', '--message=Cordon')
  symlinkSync(packagePath('node_modules'), join(cwd, 'node_modules'))
  const env = npmEnvironment(process.execPath)
  const [{ filename, files }] = JSON.parse(
    await output('npm', ['pack', '--json', '--pack-destination', folder], { cwd, env }),
  )
  rmSync(join(cwd, 'node_modules'))
  return { tarball: join(folder, filename), git: `git+file://${cwd}`, files: files.map(({ path }) => path) }
}

/** Makes `project` a package that depends on `spec`. Without `npm10`, npm is the one that came with that Node.js. */
export async function install(project: string, spec: string, { node, npm10 = false }) {
  mkdirSync(project, { recursive: true })
  writeFileSync(join(project, 'package.json'), '{ "private": true }')
  const npm = npm10 ? join(TOOLS, 'npm/bin/npm-cli.js') : 'npm'
  const args = ['install', '--prefer-offline', '--no-audit', '--no-fund', spec]
  await output(npm, args, { cwd: project, env: npmEnvironment(node) })
}

import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, posix } from 'node:path'
import { ENTRY_POINTS } from './entry-points.mjs'

const ALL = 'dist/all-types'

/** Writes the declarations that the entry points reach, and no others. Run it in the package's root. */
export function buildTypes() {
  // Without checking, so that the build needs no isolated-vm types: `npm run typecheck` checks.
  const tsc = ['node_modules/typescript/bin/tsc', '--emitDeclarationOnly', '--noCheck', '--outDir', ALL]
  execFileSync(process.execPath, tsc, { stdio: ['ignore', 2, 2] })

  const reached = new Set(Object.values(ENTRY_POINTS))
  for (const module of reached) {
    const text = readFileSync(join(ALL, `${module}.d.ts`), 'utf8')
    for (const [, path] of text.matchAll(/(?:from |import\()["'](\.[^"']*)\.js["']/g)) {
      reached.add(posix.join(posix.dirname(module), path))
    }
    mkdirSync(dirname(join('dist/types', module)), { recursive: true })
    writeFileSync(join('dist/types', `${module}.d.ts`), text)
  }
  rmSync(ALL, { recursive: true })

  // Marked as CommonJS, one set of declarations serves both `import` and `require`.
  writeFileSync('dist/types/package.json', '{ "type": "commonjs" }\n')
  for (const [name, module] of Object.entries(ENTRY_POINTS)) {
    const path = posix.relative(posix.dirname(name), `types/${module}.js`).replace(/^(?!\.)/, './')
    for (const extension of ['d.ts', 'd.cts']) writeFileSync(`dist/${name}.${extension}`, `export * from '${path}'\n`)
  }
  // It lands one folder higher than it is in the source.
  const script = readFileSync('src/authoring/script.d.ts', 'utf8')
  writeFileSync('dist/types/script.d.ts', script.replaceAll("import('../", "import('./"))
}

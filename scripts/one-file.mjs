// Loading module after module was most of a cold start, so each program is built as one file.
import { readFile } from 'node:fs/promises'
import { isBuiltin } from 'node:module'
import { transform } from 'esbuild'

/** What every run needs. It is copied in. */
const INLINED = ['acorn', 'commander', 'eslint-scope', 'which', 'zod']

const staysOut = (path) => /^[@\w]/.test(path) && !isBuiltin(path) && !INLINED.includes(path.split('/')[0])
const IMPORT = /^import (\{[^}]*\}|\w+|\* as \w+) from ["']([^"']+)["']/gm

/** An import would rise to the top of the file, and load its package for every command. A call stays put. */
function deferImports(code) {
  return code.replace(IMPORT, (whole, names, path) => {
    const pattern = names.replace(/^\w+$/, '{ default as $& }').replace('* as ', '').replaceAll(' as ', ': ')
    if (isBuiltin(path)) return `const ${pattern.replace(/^\{ default: (\w+) \}$/, '$1')} = require('${path}')`
    return staysOut(path) ? `const ${pattern} = await import('${path}')` : whole
  })
}

const otherPackagesOnDemand = {
  name: 'other-packages-on-demand',
  setup(build) {
    build.onResolve({ filter: /^[@\w]/ }, ({ path, importer, kind }) => {
      if (kind === 'entry-point' || importer.includes('node_modules') || !staysOut(path)) return undefined
      if (kind === 'dynamic-import') return { path, external: true }
      return { errors: [{ text: `Import ${path} in one form to a line, so that it can load on demand.` }] }
    })
    build.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const source = await readFile(path, 'utf8')
      const { code } = await transform(source, { loader: 'ts' })
      return { contents: deferImports(code) }
    })
  },
}

/** esbuild's options for such a program. */
export const ONE_FILE = {
  plugins: [otherPackagesOnDemand],
  // Less to parse. Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  // The inlined CommonJS packages ask for Node's own modules with `require`. With no import left, only `export {}`
  // tells a tool that the file is an ES module.
  banner: { js: 'const require = process.getBuiltinModule; export {};' },
}

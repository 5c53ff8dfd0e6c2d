import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'

/** Gathers the licence of each package that the builds copied code from. */
export function writeLicences(builds, file) {
  const inputs = builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []))
  const notices = [...folders].sort().map((folder) => {
    const read = (name) => readFileSync(join(folder, name), 'utf8')
    const { name, version, license } = JSON.parse(read('package.json'))
    const texts = readdirSync(folder).filter((each) => /^licen[cs]e/i.test(each))
    return [`${name} ${version} (${license})`, ...texts.map(read)].join('\n\n')
  })
  writeFileSync(file, notices.join(`\n${'-'.repeat(80)}\n`))
}

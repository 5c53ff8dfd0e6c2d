import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { packages } from '../../package-lock.json'
import { packagePath } from '../../src/common/locations.js'

const MOST_PACKAGES = 80

/** Where Node.js finds `name` from the package in `folder`. */
function locate(folder, name) {
  const place = `${folder && `${folder}/`}node_modules/${name}`
  if (place in packages || folder === '') return place
  return locate(folder.slice(0, Math.max(0, folder.lastIndexOf('/node_modules/'))), name)
}

/** These folders, and all that npm installs for them on one platform. Each copy of a package counts. */
function closure(folders) {
  const found = new Set(folders)
  for (const folder of found) {
    const { dependencies, optionalDependencies, peerDependencies, peerDependenciesMeta } = packages[folder]
    const peers = Object.keys(peerDependencies ?? {}).filter((name) => !peerDependenciesMeta?.[name]?.optional)
    for (const name of [...Object.keys({ ...dependencies, ...optionalDependencies }), ...peers]) {
      const place = locate(folder, name)
      const { os = ['linux'], cpu = ['x64'] } = packages[place]
      if (os.includes('linux') && cpu.includes('x64')) found.add(place)
    }
  }
  return [...found]
}

test(`an install has at most ${MOST_PACKAGES} packages, with Cordon and all that the build copies into it`, () => {
  const notices = readFileSync(packagePath('dist/LICENCES.txt'), 'utf8').split(/^-{80}\n/m)
  const copied = notices.map((notice) => locate('', notice.split(' ')[0]))
  expect(copied).toContain('node_modules/@modelcontextprotocol/client')
  const all = closure(['', ...copied])
  expect(all).toContain('node_modules/node-gyp-build')
  expect(all.length, all.join('\n')).toBeLessThanOrEqual(MOST_PACKAGES)
})

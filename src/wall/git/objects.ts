// Brings a command's new objects into the real repository. A file that was copied could hold other content than its
// name says, and so stand in for a commit that the user has yet to make or fetch. Git therefore hashes and checks each.
import { createHash } from 'node:crypto'
import { constants, createReadStream, linkSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs'
import { copyFile } from 'node:fs/promises'
import { basename, dirname, join, relative } from 'node:path'
import { lstatOf } from '../../common/files.js'
import type { Git } from '../../git/git.js'
import type { Repository } from '../../git/repository.js'
import type { Change } from '../changes.js'
import type { Staging } from '../staging.js'

/** From this size or number on, they are kept as a pack. */
const MAX_LOOSE = { bytes: 8 << 20, count: 1000 }

export const linesAsBytes = (lines: Iterable<string>): Buffer =>
  Buffer.from([...lines].map((line) => `${line}\n`).join(''), 'latin1')

/** The full id and the type of each object that exists. */
export async function lookUp(git: Git, names: string[]): Promise<Map<string, { id: string; type: string }>> {
  if (names.length === 0) return new Map()
  const { output } = await git(['cat-file', '--batch-check=%(objectname) %(objecttype)'], {
    input: linesAsBytes(names),
  })
  const answers = output.toString('latin1').split('\n')
  return new Map(
    names.flatMap((name, at) => {
      const [, id, type] = /^([0-9a-f]+) (blob|tree|commit|tag)$/.exec(answers[at] ?? '') ?? []
      return id && type ? [[name, { id, type }] as const] : []
    }),
  )
}

/** `git` works on the real repository's objects and has no other part of it. `spare` is an empty folder. */
export async function importObjects(
  git: Git,
  { commonDir }: Repository,
  objects: Change[],
  spare: string,
  staging: Staging,
): Promise<void> {
  if (objects.length === 0) return
  const real = join(commonDir, 'objects')
  const quarantine = join(spare, 'quarantine')
  for (const { path, from } of objects) {
    const to = join(quarantine, relative(real, path))
    mkdirSync(dirname(to), { recursive: true })
    linkSync(from, to)
  }
  const inQuarantine = { env: { GIT_OBJECT_DIRECTORY: quarantine } }
  const inReal = { env: { GIT_OBJECT_DIRECTORY: real } }
  let ids = objects.map(({ path }) => basename(dirname(path)) + basename(path))
  if (ids.some((id) => id.startsWith('pack'))) {
    const { output } = await git(['cat-file', '--batch-all-objects', '--batch-check=%(objectname)'], inQuarantine)
    const all = output.toString().split('\n').slice(0, -1)
    const known = await lookUp(git, all)
    ids = all.filter((id) => !known.has(id))
  }
  if (ids.length === 0) return
  const base = join(quarantine, 'new')
  const { output } = await git(['pack-objects', '-q', '--window=0', '--threads=1', base], {
    ...inQuarantine,
    input: linesAsBytes(ids),
  })
  const name = output.toString().trim()
  const pack = `${base}-${name}.pack`
  if (ids.length < MAX_LOOSE.count && statSync(pack).size < MAX_LOOSE.bytes) {
    await git(['unpack-objects', '-q', '--strict'], { ...inReal, input: readFileSync(pack) })
    return
  }
  const staged = staging.next()
  await copyFile(pack, `${staged}.pack`, constants.COPYFILE_FICLONE)
  await git(['index-pack', '--strict', `${staged}.pack`], inReal)
  mkdirSync(join(real, 'pack'), { recursive: true })
  // Git finds a pack by its index, so that comes last.
  for (const ending of ['pack', 'idx']) renameSync(`${staged}.${ending}`, join(real, `pack/pack-${name}.${ending}`))
}

export async function importLargeFiles(files: Change[], staging: Staging): Promise<void> {
  for (const file of files.filter(({ path }) => !lstatOf(path))) {
    const hash = createHash('sha256')
    for await (const chunk of createReadStream(file.from)) hash.update(chunk)
    if (hash.digest('hex') !== basename(file.path)) continue
    mkdirSync(dirname(file.path), { recursive: true })
    renameSync(await staging.copy(file), file.path)
  }
}

import * as fs from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { replaceFile, replaceLinkedFile } from '../../src/common/replace-file.js'
import { tempDir, writeFiles } from '../support/cli.js'

const modeOf = (path) => fs.statSync(path).mode & 0o777

test.for([0o600, 0o640, 0o755, 0o666])('keeps a mode of %i, whoever may read a new file', (mode) => {
  const file = join(tempDir(), 'x'.repeat(255))
  fs.writeFileSync(file, 'old')
  fs.chmodSync(file, mode)
  for (const access of ['private', 'shared'] as const) {
    replaceFile(file, access, access)
    expect([fs.readFileSync(file, 'utf8'), modeOf(file)]).toEqual([access, mode])
  }
})

test.runIf(process.getuid() === 0)('keeps the owner, as root', () => {
  const file = join(tempDir(), 'theirs')
  fs.writeFileSync(file, 'old')
  fs.chownSync(file, 1234, 5678)
  replaceFile(file, 'new')
  expect(fs.statSync(file)).toMatchObject({ uid: 1234, gid: 5678 })
})

test('replaces a link, and takes no mode from where it led', () => {
  const folder = tempDir()
  writeFiles(folder, { target: 'old' })
  fs.symlinkSync('target', join(folder, 'link'))
  replaceFile(join(folder, 'link'), 'new')
  expect(fs.readFileSync(join(folder, 'target'), 'utf8')).toBe('old')
  expect(modeOf(join(folder, 'link'))).toBe(0o600)
  expect(fs.readdirSync(folder)).toEqual(['link', 'target'])
})

test("keeps the operator's link, also one that leads to no file yet", () => {
  const folder = tempDir()
  fs.symlinkSync('second', join(folder, 'first'))
  fs.symlinkSync('dotfiles/settings.json', join(folder, 'second'))
  for (const text of ['made', 'changed']) {
    replaceLinkedFile(join(folder, 'first'), text)
    expect(fs.readFileSync(join(folder, 'dotfiles/settings.json'), 'utf8')).toBe(text)
  }
  expect(fs.readlinkSync(join(folder, 'first'))).toBe('second')
})

test('names a folder or a loop of links that is in the way', () => {
  const folder = tempDir()
  fs.symlinkSync('loop', join(folder, 'loop'))
  expect(() => replaceFile(folder, '')).toThrow(`${folder} cannot be written: It is not a file.`)
  expect(() => replaceLinkedFile(join(folder, 'loop'), '')).toThrow(/loop cannot be written: ELOOP/)
})

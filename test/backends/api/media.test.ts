import { describe, expect, it } from 'vitest'
import { writeFiles } from '../../support/cli.js'
import { GIF, notebook, pdf, png } from '../../support/media.js'
import { apiWorld, call } from './support.js'

async function withFiles(provider, files) {
  const world = await apiWorld(provider)
  writeFiles(world.cwd, files)
  const read = async (...inputs: (string | object)[]) =>
    (await world.use(inputs.map((input) => call('Read', typeof input === 'string' ? { file_path: input } : input))))
      .results
  return { ...world, read, sent: () => JSON.stringify(world.model.requests.at(-1).body) }
}

const containing = (...words: string[]) => words.map((word) => expect.stringContaining(word))
const numberedPages = (amount: number) => pdf(...Array.from({ length: amount }, (_, at) => `PAGE-${at + 1}.`))

describe('a picture', () => {
  it('is known by its bytes, and one that the provider would refuse is explained', async () => {
    const wide = png()
    wide.writeUInt32BE(8001, 16)
    const files = {
      'a.txt': GIF,
      'page.png': '<html>',
      'code.js': 'GIF89a = run()',
      'wide.png': wide,
      'heavy.png': Buffer.concat([png(), Buffer.alloc(4_000_000)]),
      'cut.gif': GIF.subarray(0, 30),
    }
    const { read, sent } = await withFiles('anthropic', files)
    expect(await read(...Object.keys(files))).toEqual(
      containing('GIF picture', '1\t<html>', '1\tGIF89a = run()', '8000 pixels', '3,932,160 bytes', 'damaged'),
    )
    expect(sent().match(/"media_type":"[^"]*"/g)).toEqual(['"media_type":"image/gif"'])
  })

  it('gives way to words when a request would hold too many', async () => {
    const { model, ask, sent } = await withFiles('anthropic', { 'a.png': png() })
    const reads = (length: number) => ({
      toolCalls: Array.from({ length }, () => call('Read', { file_path: 'a.png' })),
    })
    model.script = ({ turn }) => [reads(21), reads(1), 'done'][turn]
    await ask().reply
    const results = model.requests.at(-1).toolResults
    expect([results[0], results[20]]).toEqual(containing('no longer shown', 'in a later turn'))
    expect(sent().match(/"type":"image"/g)).toHaveLength(20)
  })

  it.each([
    ['anthropic', { error: 'invalid', message: 'Could not process image' }],
    ['openai', { error: 'invalid', message: 'Invalid content type.' }],
    ['compatible', { error: 'server-error', message: 'image input is not supported' }],
  ] as const)('that %s refuses is taken back, and a PDF becomes its text', async (provider, refusal) => {
    const { model, ask, sent } = await withFiles(provider, { 'a.png': png(), 'a.pdf': pdf('WORDS') })
    const toolCalls = ['a.png', 'a.pdf'].map((file_path) => call('Read', { file_path }))
    model.script = ({ turn }) => (turn === 0 ? { toolCalls } : /iVBOR|JVBER/.test(sent()) ? refusal : 'done')
    const { reply, reported } = ask()
    expect((await reply).text).toBe('done')
    expect(model.requests.at(-1).toolResults).toEqual(containing(refusal.message, 'WORDS'))
    expect(reported('notice')).toMatchObject([{ message: expect.stringContaining('not shown a picture') }])
  })
})

describe('a PDF', () => {
  it('is read by pages, and says how to go on or what is wrong', async () => {
    const whole = numberedPages(25)
    const { read } = await withFiles('compatible', { 'a.pdf': whole, 'cut.pdf': whole.subarray(0, 9) })
    const asked = ['', '2-3', '24-30', '26', '1-21', '3-1', 'all']
    const [first, some, last, ...refused] = await read(
      ...asked.map((pages) => ({ file_path: 'a.pdf', pages })),
      'cut.pdf',
    )
    expect(first).toMatch(/Go on with pages "21-25".*PAGE-1\..*PAGE-20\.$/s)
    expect(some.match(/PAGE-\d+/g)).toEqual(['PAGE-2', 'PAGE-3'])
    expect(last.match(/PAGE-\d+/g)).toEqual(['PAGE-24', 'PAGE-25'])
    expect(refused).toEqual(containing('only 25 pages', '20 pages at most', 'Give pages', 'Give pages', 'damaged'))
  })

  it('goes as a document of only the pages asked for', async () => {
    const { read, sent } = await withFiles('anthropic', { 'a.pdf': numberedPages(5) })
    await read({ file_path: 'a.pdf', pages: '3-4' })
    const part = Buffer.from(/"application\/pdf","data":"([^"]*)"/.exec(sent())[1], 'base64')
    const [text] = await (await withFiles('compatible', { part })).read('part')
    expect(text.match(/PDF of \d+|PAGE-\d+/g)).toEqual(['PDF of 2', 'PAGE-3', 'PAGE-4'])
  })

  it('shows a scanned page as a picture, where it cannot go as a document', async () => {
    const { read, sent } = await withFiles('compatible', { 'a.pdf': pdf('WORDS', null) })
    expect(await read('a.pdf', { file_path: 'a.pdf', pages: '2' })).toEqual(
      containing('read this page alone', 'picture of 30 by 20'),
    )
    expect(sent()).toContain('data:image/png;base64,')
  })

  it('is not unpacked without bounds', async () => {
    const { read } = await withFiles('compatible', { 'a.pdf': pdf(Buffer.alloc(140 * 2 ** 20, ' ')) })
    expect(await read('a.pdf')).toEqual(containing('unpacks to over'))
  })
})

it('shows a notebook as cells and outputs, and a broken one as text', async () => {
  const { read } = await withFiles('openai', { 'a.ipynb': notebook(), 'b.ipynb': '{ "cells": ' })
  const [cells, start, broken] = await read('a.ipynb', { file_path: 'a.ipynb', limit: 2 }, 'b.ipynb')
  expect(cells).toMatch(/id cell-0.*# Title.*code cell, id plot.*plot\(1\).*PRINTED.*Figure.*PNG picture/s)
  expect(start).not.toContain('picture')
  expect(broken).toBe('1\t{ "cells": ')
})

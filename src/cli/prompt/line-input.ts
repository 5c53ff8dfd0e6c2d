import { type AsyncCompleter, createInterface } from 'node:readline'
import { PassThrough } from 'node:stream'
import { listenToKeys } from '../../operator/keyboard.js'

export interface Line {
  text: string
  /** What was typed of it. That is all of it, unless something was pasted. */
  typed: string
}

interface LineOptions {
  /** Already in the line, to be changed. */
  initial?: string
  /** Earlier lines, newest first, for the up arrow. */
  history?: string[]
  completer?: AsyncCompleter
}

/** Reads one line with the usual editing keys. A paste never submits it. Gives `undefined` for Ctrl+D, and for Ctrl+C on an empty line. */
export function readLine(
  prompt: string,
  { initial = '', history = [], completer }: LineOptions = {},
): Promise<Line | undefined> {
  // The editor gets its keys from us and not from the terminal, as it cannot tell a paste from typing.
  const editor = createInterface({
    input: new PassThrough(),
    output: process.stderr,
    terminal: true,
    history: [...history],
    completer,
    prompt,
  })
  let typed = ''
  let sawPaste = false
  const releaseKeys = listenToKeys(({ name, text, pasted, raw }) => {
    if (editor.line === '') typed = ''
    if (pasted) {
      sawPaste = true
      if (!typed.endsWith(' ')) typed += ' '
      editor.write(text ?? ' ')
    } else if (name === 'ctrl+c' && editor.line !== '') {
      for (const key of ['e', 'u']) editor.write(null, { ctrl: true, name: key })
    } else if (name !== 'ctrl+z') {
      typed = name === 'backspace' ? typed.slice(0, -1) : typed + (text ?? '')
      editor.write(text ?? (name === 'tab' ? '\t' : ''), raw)
    }
  })
  editor.prompt()
  editor.write(initial)
  return new Promise((resolve) => {
    let line: Line | undefined
    const close = (): void => editor.close()
    process.stdin.on('end', close)
    editor.on('line', (text) => {
      line = { text, typed: sawPaste ? typed : text }
      close()
    })
    editor.on('close', () => {
      process.stdin.off('end', close)
      releaseKeys()
      if (!line) process.stderr.write('\n')
      resolve(line)
    })
  })
}

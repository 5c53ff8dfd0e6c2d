import { emitKeypressEvents, type Key } from 'node:readline'

const MARK_PASTES = '\x1b[?2004h'
const STOP_MARKING_PASTES = '\x1b[?2004l'

export interface Keystroke {
  /** `up`, `return`, `ctrl+c`, `alt+x`, or the character itself. */
  name: string
  /** The character, for a key that types one. */
  text?: string
  /** Whether the terminal marked it as part of a paste. */
  pasted: boolean
  raw: Key
}

/** Takes the keyboard in raw mode, and returns a function that gives it back. */
export function listenToKeys(onKey: (key: Keystroke) => void): () => void {
  const { stdin, stderr } = process
  let pasted = false
  const onKeypress = (typed: string | undefined, raw: Key): void => {
    const { name = '', ctrl, meta } = raw
    if (name === 'paste-start' || name === 'paste-end') {
      pasted = name === 'paste-start'
      return
    }
    const text = typed && !ctrl && !meta && !/\p{Cc}/u.test(typed) ? typed : undefined
    const modifier = ctrl ? 'ctrl+' : meta && name !== 'escape' ? 'alt+' : ''
    onKey({ name: text ?? modifier + name, text, pasted, raw })
  }
  // A terminal that has been closed fails each read and each change of mode. SIGHUP deals with that.
  const ignore = (): void => {}
  // The second argument is meant to be a readline interface; only this is read from it. Its default makes Esc lag.
  // Only the process's first call counts, so every reader of keys comes through here.
  emitKeypressEvents(stdin, { escapeCodeTimeout: 50 } as never)
  stdin.on('error', ignore).on('keypress', onKeypress).setRawMode(true).ref().resume()
  stderr.write(MARK_PASTES)
  return () => {
    stderr.write(STOP_MARKING_PASTES)
    stdin.off('keypress', onKeypress).setRawMode(false).pause().off('error', ignore)
  }
}

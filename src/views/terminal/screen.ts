import { type Keystroke, listenToKeys } from '../../operator/keyboard.js'

// The alternate screen, with no cursor and no wrapping: a terminal may count a character wider than we do.
const ENTER = '\x1b[?1049h\x1b[?25l\x1b[?7l'
const LEAVE = '\x1b[?7h\x1b[?25h\x1b[?1049l'
const FASTEST_FRAME_MS = 100
const CLOCK_TICK_MS = 1000
/** A foreground run shares this thread, so drawing rests this many times as long as it took. */
const REST = 5

export interface Size {
  columns: number
  rows: number
}

export interface Screen {
  /** Asks for a new frame, soon. Any number of calls cost one frame. */
  refresh(): void
  /** Puts the terminal back as it was. */
  close(): void
}

/** Takes over the terminal, on standard error, and writes the lines of each frame that changed. */
export function openScreen(draw: (size: Size) => string, onKey: (key: Keystroke) => void): Screen {
  const { stderr } = process
  let shown: string[] = []
  let releaseKeys: (() => void) | undefined
  let timer: NodeJS.Timeout | undefined
  let due = Number.POSITIVE_INFINITY
  let restedAt = 0

  function paintBy(time: number): void {
    if (!releaseKeys || time >= due) return
    clearTimeout(timer)
    due = time
    timer = setTimeout(paint, Math.max(0, time - performance.now()))
  }

  function paint(): void {
    const began = performance.now()
    const rows = stderr.rows || 24
    const frame = draw({ columns: stderr.columns || 80, rows }).split('\n')
    const lines = Array.from({ length: rows }, (_, row) => frame[row] ?? '')
    const changes = lines.map((line, row) => (line === shown[row] ? '' : `\x1b[${row + 1};1H\x1b[2K${line}`))
    stderr.write(changes.join(''))
    shown = lines
    const ended = performance.now()
    restedAt = ended + Math.min(CLOCK_TICK_MS, Math.max(FASTEST_FRAME_MS, (ended - began) * REST))
    due = Number.POSITIVE_INFINITY
    paintBy(began + CLOCK_TICK_MS)
  }

  function repaint(): void {
    shown = []
    paintBy(0)
  }

  function press(key: Keystroke): void {
    if (key.pasted) onKey(key)
    else if (key.name === 'ctrl+z' && process.platform !== 'win32') suspend()
    else if (key.name === 'ctrl+l') repaint()
    else onKey(key)
    paintBy(0)
  }

  function suspend(): void {
    leave()
    // To the whole job, as the terminal would send it. The call returns once the job goes on.
    process.kill(0, 'SIGTSTP')
    enter()
  }

  function quit(): void {
    leave()
    process.kill(process.pid, 'SIGQUIT')
  }

  function enter(): void {
    releaseKeys = listenToKeys(press)
    stderr.on('resize', repaint).write(ENTER)
    // The monitor runs before Node prints a crash, which would otherwise vanish with the alternate screen.
    process.on('exit', leave).on('uncaughtExceptionMonitor', leave).on('SIGQUIT', quit)
    repaint()
  }

  function leave(): void {
    if (!releaseKeys) return
    clearTimeout(timer)
    due = Number.POSITIVE_INFINITY
    process.off('exit', leave).off('uncaughtExceptionMonitor', leave).off('SIGQUIT', quit)
    stderr.off('resize', repaint).write(LEAVE)
    releaseKeys()
    releaseKeys = undefined
  }

  enter()
  return { refresh: () => paintBy(restedAt), close: leave }
}

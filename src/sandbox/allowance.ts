// Guards against a script that floods the journal and the terminal with logs, phases and warnings. The bindings keep
// within this allowance, and the host counts again, since the sandbox may lie. It runs in the isolate too, so it uses
// no built-in.

import { SIZES } from '../common/sizes.js'
import type { NoteMessage } from './protocol.js'

const WARNINGS = 100

export class NoteAllowance {
  private lines: number = SIZES.logLines
  private text: number = SIZES.logText
  private warnings = WARNINGS
  private drops: number = SIZES.listed

  admits(note: NoteMessage): boolean {
    switch (note.type) {
      case 'log':
        this.text -= note.text.length
        return this.text >= 0 && --this.lines >= 0
      case 'phase':
        return --this.lines >= 0
      case 'warning':
        return --this.warnings >= 0
      case 'dropped-more':
        return true
      default:
        return --this.drops >= 0
    }
  }
}

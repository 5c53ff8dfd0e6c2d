// What the sandbox says of the script, in the run's own terms.

import { jsonExcess } from '../common/json.js'
import { SIZES } from '../common/sizes.js'
import { count } from '../common/text.js'
import type { RunEventBody } from '../contract/events.js'
import type { RunError } from '../contract/outcome.js'
import type { CompiledScript } from '../contract/script.js'
import { scriptFrame } from '../sandbox/process/programs.js'
import type { EndMessage, NoteMessage } from '../sandbox/protocol.js'

export type Ending = Omit<Extract<RunEventBody, { type: 'run-ended' }>, 'type'>

export const failure = (error: RunError): Ending => ({ status: 'failed', result: null, error })
export const stoppage = (error: RunError): Ending => ({ status: 'stopped', result: null, error })

export const OPERATOR_STOP = stoppage({ code: 'stopped', message: 'The operator stopped the run.' })

export const outOfTime = (timeoutMs: number): Ending =>
  stoppage({
    code: 'time-limit',
    message: `The run has taken the ${timeoutMs / 1000} s that its timeout allows. Resume it, with a longer --timeout if one agent needs more.`,
  })

export function eventOf(note: NoteMessage): RunEventBody {
  switch (note.type) {
    case 'warning':
      return { ...note, code: 'script-warning' }
    case 'thunk-threw':
      return { type: 'dropped', drop: { kind: 'thunk', index: note.index, cause: 'threw', message: note.message } }
    case 'item-dropped':
      return {
        type: 'dropped',
        drop: { kind: 'item', index: note.index, stage: note.stage, cause: note.cause, message: note.message },
      }
    default:
      return note
  }
}

export function endingOf(end: EndMessage, scripts: CompiledScript[], maxAgents: number): Ending {
  if (end.type === 'returned') return completion(end.json)
  if (end.type === 'too-many-agents') {
    const message = `The script asked for ${count(end.wanted, 'agent')} or more, and the cap is ${count(maxAgents, 'agent')}. If that is meant, resume with a higher --max-agents.`
    return stoppage({ code: 'agent-limit', message })
  }
  const frame = scriptFrame(end.stack)
  const file = frame && scripts[frame.place]?.filename
  const position = frame && file !== undefined ? { file, line: frame.line, column: frame.column } : {}
  return failure({ code: end.code, message: end.message, ...position })
}

function completion(json: string): Ending {
  const excess = jsonExcess(json, SIZES.result)
  if (excess) return failure({ code: 'size-limit', message: `The result ${excess}. Return less.` })
  try {
    return { status: 'completed', result: JSON.parse(json) }
  } catch {
    return failure({ code: 'sandbox-protocol', message: 'The sandbox sent a result that is not JSON.' })
  }
}

import { clip, count } from '../../common/text.js'
import type { RunEvent } from '../../contract/events.js'
import type { Json } from '../../contract/json.js'

/** How much of a run's text a reader keeps, in UTF-16 code units. */
interface TextAllowance {
  /** For one prompt, answer or result. */
  each: number
  /** For all of them. Once it is spent, each later text keeps only its beginning. */
  total: number
  /** What a text counts for, where that is not its length. */
  sizeOf?(text: string): number
}

const FOR_THE_VIEW: TextAllowance = { each: 100_000, total: 32_000_000 }
const BEGINNING = 1000
const TOOL_DETAIL = 300
const TOOL_CALLS = 100_000

/** A result as a person reads it. */
export function valueText(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2)
}

/** Gives each event without what nobody is shown, and with its text cut, so that a whole run can stay in memory. */
export function eventShortener(allowance = FOR_THE_VIEW): (event: RunEvent) => RunEvent | undefined {
  let left = allowance.total
  let toolCalls = 0

  function shorten(text: string): string {
    const room = left > 0 ? allowance.each : BEGINNING
    left -= allowance.sizeOf?.(text.slice(0, room)) ?? Math.min(text.length, room)
    if (text.length <= room) return text
    // A slice would keep the whole text alive, so it is copied.
    return `${structuredClone(clip(text, room))}\n[The journal holds all ${count(text.length, 'character')}.]`
  }

  function shortenValue(value: Json): Json {
    const text = valueText(value)
    const short = shorten(text)
    return short === text ? value : short
  }

  return (event) => {
    switch (event.type) {
      case 'run-started':
        return { ...event, args: event.args && shortenValue(event.args), agentTypes: [], hostSettings: undefined }
      case 'agent-queued':
        // Only that there is a schema is shown.
        return { ...event, prompt: shorten(event.prompt), schema: event.schema && {} }
      case 'try-started':
        return { ...event, prompt: undefined }
      case 'try-ended':
        // An accepted answer comes again as the call's result.
        return {
          ...event,
          text: event.status === 'ok' ? undefined : event.text && shorten(event.text),
          value: undefined,
          inputs: undefined,
        }
      case 'agent-finished':
        return { ...event, value: shortenValue(event.value), inputs: undefined }
      case 'tool-used':
      case 'tool-denied':
        if (++toolCalls > TOOL_CALLS) return undefined
        return { ...event, detail: event.detail && structuredClone(clip(event.detail, TOOL_DETAIL)) }
      case 'run-ended':
        return { ...event, result: shortenValue(event.result) }
      default:
        return event
    }
  }
}

// Extracts of a try's uses of tools, for a back end that cannot look into its agent's conversation.
import { clip } from '../common/text.js'
import type { ToolResult } from './tool.js'

interface Trail {
  /** The latest only. */
  entries: string[]
  uses: number
  /** Of all the results, in characters. */
  size: number
  /** Whether a picture or a PDF was passed on. */
  hasFiles: boolean
}

const MOST_ENTRIES = 200
const LONGEST_PART = 1000

/** By the signal of the try. */
const trails = new WeakMap<AbortSignal, Trail>()

export function followTrail(signal: AbortSignal): Trail {
  const trail = trails.get(signal) ?? { entries: [], uses: 0, size: 0, hasFiles: false }
  trails.set(signal, trail)
  return trail
}

export function addToTrail(signal: AbortSignal, name: string, input: unknown, result: ToolResult): void {
  const trail = trails.get(signal)
  if (!trail) return
  const text = result.document?.text ?? result.text
  const entry = `[call] ${name} ${clip(JSON.stringify(input ?? {}), LONGEST_PART)}\n[result] ${clip(text, LONGEST_PART)}`
  // A copy, because a slice of a string keeps all of it in memory.
  if (trail.entries.push(Buffer.from(entry).toString()) > MOST_ENTRIES) trail.entries.shift()
  trail.uses++
  trail.size += text.length
  trail.hasFiles ||= Boolean(result.picture ?? result.document)
}

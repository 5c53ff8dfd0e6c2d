// Turns a script's values into bounded text for messages. A value can be huge, or have getters that throw, and neither
// may keep an error from reaching the host.

import { SIZES } from '../../common/sizes.js'
import { Error, String, sliceText, stringify } from '../../sandbox/guards/intrinsics.js'

export function cut(text: string, max: number = SIZES.line): string {
  return text.length <= max ? text : `${sliceText(text, 0, max - 1)}…`
}

/** Any value as text. It may run the script's getters, but it never throws. */
export function describe(value: unknown): string {
  try {
    if (typeof value !== 'object' || value === null || value instanceof Error) return String(value)
    return stringify(value) ?? String(value)
  } catch {
    return '[a value that cannot be shown]'
  }
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return `${value}`
  if (typeof value !== 'object') return `a ${typeof value}`
  return typeof (value as { then?: unknown }).then === 'function' ? 'a promise' : 'an object'
}

/** The frames of an error's stack. The message above them is the script's own text, and could pass for a frame. */
export function framesOf(error: unknown): string {
  try {
    const { stack, message } = error as Error
    const at = typeof message === 'string' ? (stack as string).indexOf(message) : -1
    const frames = (stack as string).indexOf('\n    at ', at === -1 ? 0 : at + message.length)
    return frames === -1 ? '' : cut(sliceText(stack as string, frames))
  } catch {
    return ''
  }
}

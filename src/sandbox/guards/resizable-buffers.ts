import { construct, RangeError, replaceConstructor, TypeError } from './intrinsics.js'

/** How V8 words a buffer that does not fit. */
export const ALLOCATION_FAILED = 'Array buffer allocation failed'

/** V8 maps a resizable buffer's pages itself, where the isolate's memory limit does not count them. */
export function refuseResizableBuffers(): void {
  const RealArrayBuffer = ArrayBuffer
  replaceConstructor(RealArrayBuffer, function (length: unknown, options?: { maxByteLength?: unknown }): unknown {
    if (!new.target) throw new TypeError("Constructor ArrayBuffer requires 'new'")
    if (options?.maxByteLength !== undefined) {
      throw new RangeError(`${ALLOCATION_FAILED}: a resizable buffer would escape the memory limit. Use a fixed one.`)
    }
    return construct(RealArrayBuffer, [length], new.target)
  })
}

// Guards against memory that escapes the limit. V8 maps a resizable buffer's pages itself, where the isolate does not
// count them, so such a buffer is refused as it is made.

import { construct, RangeError, replaceConstructor, TypeError } from './intrinsics.js'

/** How V8 words a buffer that does not fit. */
export const ALLOCATION_FAILED = 'Array buffer allocation failed'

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

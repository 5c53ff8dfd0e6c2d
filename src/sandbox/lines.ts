// Guards against a peer that stalls the reader with one endless line. Chunks are joined only once a line ends, and the
// caller can see how much is pending and stop at its limit.

const NEWLINE = 10

/** Cuts a stream of bytes into lines, in time that grows no faster than the bytes. */
export class LineSplitter {
  private parts: Buffer[] = []
  /** The size of the line that has not ended yet. */
  pendingBytes = 0

  /** The lines that `chunk` completes. It keeps the chunk, so do not write to it again. */
  push(chunk: Buffer): string[] {
    const end = chunk.lastIndexOf(NEWLINE)
    if (end === -1) {
      this.parts.push(chunk)
      this.pendingBytes += chunk.length
      return []
    }
    const whole =
      this.pendingBytes === 0 ? chunk.subarray(0, end) : Buffer.concat([...this.parts, chunk.subarray(0, end)])
    this.parts = [chunk.subarray(end + 1)]
    this.pendingBytes = chunk.length - end - 1
    return whole.toString().split('\n')
  }

  /** What came after the last line break. */
  rest(): string {
    return Buffer.concat(this.parts).toString()
  }
}

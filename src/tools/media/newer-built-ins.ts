// PDF.js brings most of the newer built-ins that it uses, and Node.js 20 lacks these too. Only a tool thread gets them.
// The version of unpdf is exact, because a later one may need more.

function supply(owner: object, name: string, value: unknown): void {
  if (!(name in owner)) Object.defineProperty(owner, name, { value, writable: true, configurable: true })
}

export function supplyNewerBuiltIns(): void {
  const prototype = Object.getPrototypeOf(Object.getPrototypeOf([].values()))
  supply(globalThis, 'Iterator', { prototype })
  for (const name of ['filter', 'find', 'some'] as const) {
    supply(prototype, name, function (this: Iterable<unknown>, test: () => boolean) {
      const found = [...this][name](test)
      return name === 'filter' ? (found as unknown[]).values() : found
    })
  }
  supply(prototype, 'toArray', function (this: Iterable<unknown>) {
    return [...this]
  })
  supply(Set.prototype, 'intersection', function (this: Set<unknown>, other: Set<unknown>) {
    return new Set([...this].filter((item) => other.has(item)))
  })
  supply(ArrayBuffer.prototype, 'transferToFixedLength', function (this: ArrayBuffer, length = this.byteLength) {
    const copy = new Uint8Array(length)
    copy.set(new Uint8Array(this).subarray(0, length))
    return copy.buffer
  })
}

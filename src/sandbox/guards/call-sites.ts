/** The hook would run script code wherever a stack is read, and hand it the frames of the bindings. */
export function hideCallSites(): void {
  Object.defineProperty(Error, 'prepareStackTrace', { value: undefined, writable: false, configurable: false })
}

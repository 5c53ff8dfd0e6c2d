// Guards against `Error.prepareStackTrace`. V8 would run that hook wherever a stack is read, and hand the script the
// frames of the bindings. The property is fixed in place, since a deleted one could be set again.

export function hideCallSites(): void {
  Object.defineProperty(Error, 'prepareStackTrace', { value: undefined, writable: false, configurable: false })
}

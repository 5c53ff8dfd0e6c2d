// Guards against built-ins that leak what a script must not know: `WeakRef` shows garbage collection, and `Atomics`
// makes a timer. Every name that is not on the list is deleted, because a list of forbidden names would let through
// whatever V8 adds next.

import { BUILT_INS, INTL_MEMBERS } from '../built-ins.js'

function keepOnly(holder: object, allowed: readonly string[]): void {
  for (const name of Object.getOwnPropertyNames(holder)) {
    if (!allowed.includes(name) && !Reflect.deleteProperty(holder, name)) throw new Error(`Cannot remove ${name}`)
  }
}

export function keepAllowedBuiltIns(): void {
  keepOnly(globalThis, BUILT_INS)
  keepOnly(Intl, INTL_MEMBERS)
}

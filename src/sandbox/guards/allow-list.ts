import { BUILT_INS, INTL_MEMBERS } from '../built-ins.js'

function keepOnly(holder: object, allowed: readonly string[]): void {
  for (const name of Object.getOwnPropertyNames(holder)) {
    if (!allowed.includes(name) && !Reflect.deleteProperty(holder, name)) throw new Error(`Cannot remove ${name}`)
  }
}

/** Removes what shows garbage collection (`WeakRef`), makes timers (`Atomics`), and whatever V8 adds next. */
export function keepAllowedBuiltIns(): void {
  keepOnly(globalThis, BUILT_INS)
  keepOnly(Intl, INTL_MEMBERS)
}

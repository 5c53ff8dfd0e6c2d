// Guards against a script that replaces built-ins, such as `JSON.stringify` or a setter on `Array.prototype`, to
// subvert the bindings that share its isolate. They are captured before the script runs. They are not frozen, because
// ordinary scripts may extend them.

export const { apply, construct } = Reflect
export const { defineProperty, freeze, keys, setPrototypeOf } = Object
export const { isArray } = Array
export const { parse, stringify } = JSON
export const { Error, Promise, RangeError, String, TypeError } = globalThis

const { slice } = String.prototype

export function sliceText(text: string, start: number, end?: number): string {
  return apply(slice, text, [start, end])
}

/** An array that inherits nothing, so that no setter on a prototype sees what is put in it. */
export function bareList<Item>(): Item[] {
  return setPrototypeOf([], null)
}

export function bareRecord<Value>(): Record<string, Value | undefined> {
  return setPrototypeOf({}, null)
}

/** Sets a property as an assignment would, but past any setter that the script has planted. */
export function plant(target: object, key: PropertyKey, value: unknown): void {
  defineProperty(target, key, { __proto__: null, value, writable: true, configurable: true } as PropertyDescriptor)
}

/** Puts `standIn` wherever a script could find the constructor `real`, whose instances stay as they are. */
export function replaceConstructor(real: { name: string; prototype: object }, standIn: object): void {
  for (const key of Reflect.ownKeys(real)) {
    defineProperty(standIn, key, Object.getOwnPropertyDescriptor(real, key) as PropertyDescriptor)
  }
  defineProperty(real.prototype, 'constructor', { value: standIn })
  if (real.name in globalThis) plant(globalThis, real.name, standIn)
}

// The allow-list that guards/allow-list.ts enforces against unknown globals. It is data, so that a reviewer can read it
// whole and the static check can warn of any other name.

/** Every ECMAScript global that a script can see. Any other name on `globalThis` is deleted before it runs. */
export const BUILT_INS: readonly string[] = [
  ...['globalThis', 'undefined', 'NaN', 'Infinity'],
  ...['Object', 'Array', 'Boolean', 'Number', 'BigInt', 'String', 'Symbol', 'RegExp', 'Promise', 'Proxy', 'Reflect'],
  ...['Map', 'Set', 'WeakMap', 'WeakSet', 'Iterator', 'DisposableStack', 'AsyncDisposableStack', 'JSON'],
  ...['Error', 'AggregateError', 'EvalError', 'RangeError', 'ReferenceError', 'SuppressedError', 'SyntaxError'],
  ...['TypeError', 'URIError'],
  ...['parseFloat', 'parseInt', 'isFinite', 'isNaN', 'escape', 'unescape'],
  ...['decodeURI', 'decodeURIComponent', 'encodeURI', 'encodeURIComponent'],
  ...['DataView', 'Int8Array', 'Int16Array', 'Int32Array', 'Uint8Array', 'Uint8ClampedArray', 'Uint16Array'],
  ...['Uint32Array', 'BigInt64Array', 'BigUint64Array', 'Float16Array', 'Float32Array', 'Float64Array'],
  // These stay, with the parts that ./guards names made to throw.
  ...['Date', 'Math', 'Intl', 'Function', 'eval', 'ArrayBuffer'],
]

/** The members of `Intl` that stay. */
export const INTL_MEMBERS: readonly string[] = [
  ...['getCanonicalLocales', 'supportedValuesOf', 'Collator', 'DateTimeFormat', 'DisplayNames', 'DurationFormat'],
  ...['ListFormat', 'Locale', 'NumberFormat', 'PluralRules', 'RelativeTimeFormat', 'Segmenter'],
]

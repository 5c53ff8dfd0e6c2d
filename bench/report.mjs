/** Prints a Markdown table. The first column is text, and the rest are figures. */
export function table(heads, rows) {
  const line = (cells) => `| ${cells.join(' | ')} |`
  console.log([line(heads), `|---${'|--:'.repeat(heads.length - 1)}|`, ...rows.map(line), ''].join('\n'))
}

/** A figure beside its target. A miss makes the benchmark exit with status 1. */
export function judged(value, { atMost = Infinity, atLeast = -Infinity, unit = '' }) {
  const met = value <= atMost && value >= atLeast
  if (!met) process.exitCode = 1
  const target = atMost < Infinity ? `at most ${atMost}` : `at least ${atLeast}`
  return `${value.toFixed(value < 10 ? 2 : 1)}${unit} (${target}${unit}${met ? '' : ': **missed**'})`
}

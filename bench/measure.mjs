import { readdirSync, readFileSync } from 'node:fs'

/** Takes one sample from each contender in turn, for each round, and gives the samples by name. */
export async function interleave(contenders, { rounds, warmUps = 0 }) {
  const names = Object.keys(contenders)
  const samples = Object.fromEntries(names.map((name) => [name, []]))
  for (let round = -warmUps; round < rounds; round++) {
    // Each goes first in its turn.
    for (const at of names.keys()) {
      const name = names[(at + round + warmUps) % names.length]
      const sample = await contenders[name]()
      if (round >= 0) samples[name].push(sample)
    }
  }
  return samples
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

const figure = (value) => value.toLocaleString('en-US', { maximumFractionDigits: value < 100 ? 1 : 0 })

/** The median, with the least and the most. */
export const spread = (values) =>
  `${figure(median(values))} (${figure(Math.min(...values))}–${figure(Math.max(...values))})`

function residentMb(pid, figure) {
  try {
    const own =
      Number(
        readFileSync(`/proc/${pid}/${figure === 'Pss' ? 'smaps_rollup' : 'status'}`, 'latin1')
          .split(`${figure}:`)[1]
          .split('kB')[0],
      ) / 1024
    const children = readdirSync(`/proc/${pid}/task`).flatMap((task) =>
      readFileSync(`/proc/${pid}/task/${task}/children`, 'latin1').split(' ').filter(Boolean),
    )
    return children.reduce((sum, child) => sum + residentMb(child, figure), own)
  } catch {
    return 0
  }
}

/** The most memory that a process and all below it held together until `work` ended, sampled from Linux's /proc. */
export async function peakMb(pid, work, everyMs = 5, figure = 'VmRSS') {
  let peak = 0
  const timer = setInterval(() => {
    peak = Math.max(peak, residentMb(pid, figure))
  }, everyMs)
  await work.finally(() => clearInterval(timer))
  return peak
}

// Cordon beside the two node:vm engines, each in a long-lived host with an instant agent.
import { startHost } from '../hosts.mjs'
import { interleave, median, spread } from '../measure.mjs'
import { judged, table } from '../report.mjs'
import { fanOut, sequence } from '../scripts.mjs'

const PEERS = ['pi-subagents', 'Qwen Code']
const fresh = (job) => async (host) => (await host.run(job())).ms

async function resumed(host) {
  const job = fanOut(1000)
  const { runId } = await host.run(job)
  return (await host.run({ ...job, resume: runId })).ms
}

const ROWS = [
  { work: '1,000 in a fan-out', sample: fresh(() => fanOut(1000)), atMost: 0.5 },
  { work: '1,000 in sequence', sample: fresh(() => sequence(1000)), atMost: 1 },
  { work: 'Resume of 1,000', sample: resumed, atMost: 1 },
  { work: 'One agent', sample: fresh(() => sequence(1)), atMost: 2, peers: ['Qwen Code'] },
]

export async function measure(rounds = 11) {
  const hosts = {
    Cordon: await startHost('cordon'),
    'Cordon, no spare': await startHost('cordon', { spare: false }),
    'pi-subagents': await startHost('pi-subagents'),
    'Qwen Code': await startHost('qwen-code'),
  }
  const rows = []
  for (const { work, sample, atMost, peers = PEERS } of ROWS) {
    const contenders = Object.entries(hosts).map(([name, host]) => [name, () => sample(host)])
    const times = await interleave(Object.fromEntries(contenders), { rounds, warmUps: 2 })
    const ratio = median(times.Cordon) / Math.min(...peers.map((peer) => median(times[peer])))
    rows.push([work, ...Object.values(times).map(spread), judged(ratio, { atMost })])
  }
  await Promise.all(Object.values(hosts).map((host) => host.end()))
  table(['ms, journaled', ...Object.keys(hosts), 'Cordon to the peer'], rows)
}

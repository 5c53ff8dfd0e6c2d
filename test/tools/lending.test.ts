import { expect, it, onTestFinished } from 'vitest'
import { openLender } from '../../src/backends/acp/lending.js'

it("lends tools on loopback only to a session's own secret, and only while its turn runs", async () => {
  const lender = openLender()
  onTestFinished(() => lender.close())
  const [busy, idle] = [await lender.lend(), await lender.lend()]
  busy.tools = { offered: [] } as never
  const [own, other] = [busy, idle].map((loan) => loan.server(true) as { url: string; headers: { value: string }[] })
  const body = JSON.stringify({ id: 1, method: 'tools/list' })
  const statusWith = async (authorization: string) =>
    (await fetch(own.url, { method: 'POST', headers: { authorization }, body })).status
  const secrets = [own.headers[0].value, other.headers[0].value, 'Bearer guess', '']
  expect(await Promise.all(secrets.map(statusWith))).toEqual([200, 403, 403, 403])
  busy.end()
  expect(await statusWith(secrets[0])).toBe(403)
})

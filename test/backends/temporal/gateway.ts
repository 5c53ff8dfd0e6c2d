import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { connect, createSecureServer, type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'
import { onTestFinished } from 'vitest'
import { tempDir } from '../../support/cli.js'

const NAME = 'temporal.test'
const UNAUTHENTICATED = { 'content-type': 'application/grpc', 'grpc-status': '16', 'grpc-message': 'Wrong key' }

/** A certificate authority, and a certificate from it that serves both ends. */
function certificates() {
  const cwd = tempDir()
  const issue = (name: string, ...more: string[]) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`]
    const args = ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.pem`, ...more]
    execFileSync('openssl', args, { cwd, stdio: 'pipe' })
  }
  issue('ca')
  const extensions = [`subjectAltName=DNS:${NAME}`, 'basicConstraints=CA:FALSE'].flatMap((each) => ['-addext', each])
  issue('leaf', '-CA', 'ca.pem', '-CAkey', 'ca.key', ...extensions)
  return { ca: join(cwd, 'ca.pem'), cert: join(cwd, 'leaf.pem'), key: join(cwd, 'leaf.key') }
}

/**
 * The development server has neither TLS nor keys, so this stands before it and demands both a client certificate and
 * `apiKey`. Returns the variables that get through.
 */
export async function openGateway(serverAddress: string, apiKey: string) {
  const files = certificates()
  const [ca, cert, key] = [files.ca, files.cert, files.key].map((file) => readFileSync(file))
  const upstream = connect(`http://${serverAddress}`).on('error', () => {})

  function forward(stream: ServerHttp2Stream, headers: IncomingHttpHeaders) {
    stream.on('error', () => {})
    if (headers.authorization !== `Bearer ${apiKey}`) return stream.respond(UNAUTHENTICATED, { endStream: true })
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy())
    let trailers = {}
    call.on('trailers', (sent) => {
      trailers = sent
    })
    call.on('response', (response) => {
      if (stream.destroyed) return
      if ('grpc-status' in response) return stream.respond(response, { endStream: true })
      stream.respond(response, { waitForTrailers: true })
      call.pipe(stream).on('wantTrailers', () => stream.sendTrailers(trailers))
    })
    stream.on('close', () => call.destroy()).pipe(call)
  }

  const gateway = createSecureServer({ ca, cert, key, requestCert: true }).on('stream', forward)
  await once(gateway.listen(0, '127.0.0.1'), 'listening')
  gateway.on('session', (session) => upstream.on('close', () => session.destroy()))
  onTestFinished(() => {
    upstream.destroy()
    gateway.close()
  })
  return {
    TEMPORAL_ADDRESS: `127.0.0.1:${(gateway.address() as AddressInfo).port}`,
    TEMPORAL_API_KEY: apiKey,
    TEMPORAL_TLS_SERVER_NAME: NAME,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.ca,
    TEMPORAL_TLS_CLIENT_CERT_PATH: files.cert,
    TEMPORAL_TLS_CLIENT_KEY_PATH: files.key,
  }
}

// The parts of the official SDK that Cordon uses. They are built into a file of their own, which loads in half the time
// that the package takes and spares users its ten megabytes.
export { Client, SSEClientTransport, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'

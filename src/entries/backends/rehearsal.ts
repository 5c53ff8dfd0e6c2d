export { rehearsalBackend } from '../../backends/rehearsal/index.js'

import { ordinaryUserTests } from './ordinary-user.js'

ordinaryUserTests(['claude', 'codex', 'gemini'])

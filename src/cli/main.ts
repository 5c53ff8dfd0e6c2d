#!/usr/bin/env node
// Starting the sandbox is most of what a short run costs, so this file is built apart and starts one while all else loads.
import { prestartSandbox } from '../sandbox/spare.js'

const RUNS_A_SCRIPT = ['run', 'resume', 'verify']

const argv = process.argv.slice(2)
const spare = RUNS_A_SCRIPT.includes(argv[0] ?? '') ? prestartSandbox() : undefined
await (await import('./program.js')).runProgram(argv, spare)

#!/usr/bin/env node
// Starting the sandbox is most of what a short run costs, so this file is built apart and starts one while all else loads.
import { prestartSandbox } from '../sandbox/spare.js'

const RUNS_A_SCRIPT = ['run', 'resume', 'verify']

const argv = process.argv.slice(2)
const spare = RUNS_A_SCRIPT.includes(argv[0] ?? '') ? prestartSandbox() : undefined
if (argv[0] === 'check') await (await import('./check-program.js')).runCheck(argv)
else await (await import('./program.js')).runProgram(argv, spare)

#!/usr/bin/env node
const argv = process.argv.slice(2)

// Starting the sandbox is most of what a short run costs, so it starts while all else loads.
const RUNS_A_SCRIPT = ['run', 'resume', 'verify']
if (RUNS_A_SCRIPT.includes(argv[0] ?? '')) {
  // Whatever goes wrong here, the command meets again and reports.
  await import('../sandbox/spare.js').then(({ prestartSandbox }) => prestartSandbox()).catch(() => {})
}

await (await import('./program.js')).runProgram(argv)

export {}

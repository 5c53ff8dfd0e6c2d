// usage: tally.mjs <vitest's JSON report> <exit status of the tests> <exit status of each other check>...
import { existsSync, readFileSync } from 'node:fs'

const [reportFile, testStatus, ...checkStatuses] = process.argv.slice(2)
const report = existsSync(reportFile) ? JSON.parse(readFileSync(reportFile, 'utf8')) : {}
const failedChecks = checkStatuses.filter((status) => status !== '0').length

// A failed set-up, a file that does not load and an unhandled error all fail the suite with no failed test to count.
const failedTests = Math.max(report.numFailedTests ?? 0, testStatus === '0' && report.numPassedTests > 0 ? 0 : 1)
const failed = failedTests + failedChecks

console.log(`${(report.numPassedTests ?? 0) + checkStatuses.length - failedChecks} passed, ${failed} failed`)
process.exitCode = failed === 0 ? 0 : 1

// Loaded into the command line. It counts each step that changes the disk or starts git, and brings on a real fault just
// before the chosen one. With no fault, it writes down how many steps there were.
const childProcess = require('node:child_process')
const fs = require('node:fs')
const { syncBuiltinESMExports } = require('node:module')
const { dirname, join } = require('node:path')

const { fault, step, disk, countFile } = JSON.parse(process.env.FAULT ?? '{}')
delete process.env.FAULT
let steps = 0
let inside = false

const FAULTS = {
  kill(name, [target, content]) {
    // A write may be cut in the middle.
    if (name === 'writeFileSync' && step % 2 === 0) fs.writeFileSync(target, content.slice(0, content.length / 2))
    process.kill(process.pid, 'SIGKILL')
  },
  interrupt: () => process.kill(process.pid, 'SIGINT'),
  full() {
    const filler = fs.openSync(join(disk, 'filler'), 'w')
    try {
      for (;;) fs.writeSync(filler, Buffer.alloc(1 << 20))
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error
    }
  },
  sealed(_name, args) {
    const path = args
      .slice(0, 2)
      .map(String)
      .findLast((each) => each.startsWith(`${disk}/`))
    let folder = path ? dirname(path) : join(disk, 'project/src')
    while (!fs.existsSync(folder)) folder = dirname(folder)
    fs.chmodSync(folder, fs.statSync(folder).mode & ~0o222)
  },
}

function watch(module, name, counts) {
  const real = module[name]
  module[name] = (...args) => {
    if (inside || !counts(args)) return real(...args)
    inside = true
    try {
      if (++steps === step) FAULTS[fault](name, args)
      return real(...args)
    } finally {
      inside = false
    }
  }
}

const onDisk = (args) => args.slice(0, 2).some((each) => String(each).startsWith(`${disk}/`))
for (const name of ['rename', 'link', 'symlink', 'mkdir', 'unlink', 'rm', 'rmdir', 'truncate', 'chmod'])
  watch(fs, `${name}Sync`, onDisk)
watch(fs, 'openSync', (args) => /[wa]/.test(args[1]) && onDisk(args))
watch(fs, 'writeFileSync', (args) => typeof args[0] === 'number' || onDisk(args))
watch(childProcess, 'execFile', ([, args]) => args.some((each) => ['read-tree', 'checkout-index'].includes(each)))
syncBuiltinESMExports()

if (countFile) process.on('exit', () => fs.writeFileSync(countFile, String(steps)))

// The whole of isolated-vm that Cordon uses. Any object or function of this process would lead a script to `process`,
// so only primitives and an isolate's own functions are ever passed in.

import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'

interface Reference {
  applySync(receiver: undefined, args: unknown[]): unknown
  getSync(key: string, options: { reference: true; accessors: true }): Reference
  derefInto(): unknown
}
interface Context {
  evalSync(code: string, options: { reference: true; filename: string; lineOffset?: number }): Reference
}
interface Isolate {
  readonly isDisposed: boolean
  createContextSync(): Context
}
export interface IsolatedVm {
  Isolate: new (options: { memoryLimit: number }) => Isolate
}

/** Loads the addon itself: its own loader looks at files that this process may not read. */
export function loadIsolatedVm(folder: string): IsolatedVm {
  const prebuilt = join(
    folder,
    'prebuilds',
    `${process.platform}-${process.arch}`,
    `isolated-vm.abi${process.versions.modules}`,
  )
  const builds = [
    `${prebuilt}.glibc.node`,
    `${prebuilt}.musl.node`,
    `${prebuilt}.node`,
    join(folder, 'build/Release/isolated_vm.node'),
  ]
  const faults: string[] = []
  for (const file of builds.filter((build) => existsSync(build))) {
    try {
      const addon = { exports: {} as { ivm: IsolatedVm } }
      process.dlopen(addon, file)
      return addon.exports.ivm
    } catch (error) {
      faults.push(String(error))
    }
  }
  throw new Error(`isolated-vm has no build that loads in Node.js ${process.version} here. ${faults.join(' ')}`)
}

/** One of the two bundles beside this file, running in an isolate of its own. */
export class IsolatedProgram<Api> {
  private readonly isolate: Isolate
  private readonly context: Context
  private readonly exported: Reference
  private readonly functions = new Map<string, Reference>()

  constructor(ivm: IsolatedVm, bundle: 'guest' | 'validator', memoryLimit: number) {
    this.isolate = new ivm.Isolate({ memoryLimit })
    this.context = this.isolate.createContextSync()
    const code = readFileSync(join(__dirname, `${bundle}.js`), 'utf8')
    this.exported = this.context.evalSync(`(() => { 'use strict'; ${code}\nreturn entry })()`, {
      reference: true,
      filename: 'cordon',
    })
  }

  /** isolated-vm disposes of an isolate that passes its memory limit. */
  get outOfMemory(): boolean {
    return this.isolate.isDisposed
  }

  call<Name extends keyof Api & string>(
    name: Name,
    ...args: unknown[]
  ): Api[Name] extends (...args: never) => infer Result ? Result : never {
    const target = this.functions.get(name) ?? this.exported.getSync(name, { reference: true, accessors: true })
    this.functions.set(name, target)
    return target.applySync(undefined, args) as never
  }

  /** Evaluates a script's wrapper, whose first line is not the author's. The value can only be passed back to `call`. */
  evaluate(code: string, filename: string): unknown {
    return this.context.evalSync(code, { reference: true, filename, lineOffset: -1 }).derefInto()
  }
}

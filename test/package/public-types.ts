import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { ENTRY_POINTS } from '../../scripts/entry-points.mjs'
import { packagePath } from '../../src/common/locations.js'

const { Extractor, ExtractorConfig } = createRequire(packagePath('test/third-party/'))('@microsoft/api-extractor')

/** API Extractor's report on all the entry points, with every type that their exports reach. */
export function reportPublicTypes(folder: string): string {
  cpSync(packagePath('dist/types'), join(folder, 'types'), { recursive: true })
  symlinkSync(packagePath('node_modules'), join(folder, 'node_modules'))
  const all = Object.values(ENTRY_POINTS).map((module) => `export * from './${module}.js'\n`)
  writeFileSync(join(folder, 'types/all.d.ts'), all.join(''))
  writeFileSync(join(folder, 'types/package.json'), '{ "name": "cordon", "version": "0.0.0" }')
  const compilerOptions = { module: 'nodenext', target: 'es2023', lib: ['es2023'], types: ['node'], skipLibCheck: true }
  const quiet = { default: { logLevel: 'none', addToApiReportFile: false } }
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(folder, 'types/package.json'),
    configObject: {
      projectFolder: folder,
      mainEntryPointFilePath: join(folder, 'types/all.d.ts'),
      compiler: { overrideTsconfig: { compilerOptions, files: ['types/all.d.ts'] } },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFileName: 'cordon',
        reportFolder: folder,
        reportTempFolder: join(folder, 'draft'),
        includeForgottenExports: true,
      },
      messages: { extractorMessageReporting: quiet, tsdocMessageReporting: quiet },
    },
  })
  const { errorCount } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => message.logLevel === 'error' || Object.assign(message, { handled: true }),
  })
  if (errorCount > 0) throw new Error('API Extractor could not read the declarations.')
  return readFileSync(join(folder, 'cordon.api.md'), 'utf8')
}

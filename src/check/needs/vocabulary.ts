/** Alternatives, written with spaces between them. `_` stands for a space. */
export const anyOf = (...lists: string[]): string => `(?:${lists.join(' ').replaceAll(' ', '|').replaceAll('_', ' ')})`

/** Stands for a part of a prompt that is only known when the script runs. */
export const HOLE = '\x1a'

// `\b` knows only ASCII, and `\p{L}` is slow to compile and would join a word to the Chinese beside it.
const LETTER = '\\wß-öø-ɏͰ-ӿḀ-ỿ'
export const START = `(?<![${LETTER}])`
export const END = `(?![${LETTER}])`

const SCRIPTS = 'run test ci install add exec build lint check start audit outdated publish typecheck dlx ls'

/** Programs, with the words that make a command of their name. */
export const SUBCOMMANDS: Record<string, string> = {
  git: `diff log show status blame grep ls-files ls-tree ls-remote rev-parse rev-list merge-base cat-file shortlog describe
    branch tag add commit checkout switch restore reset revert stash merge rebase cherry-pick apply mv rm bisect
    push pull fetch clone remote config check-ignore`,
  gh: 'pr issue api repo run release workflow search label auth project gist',
  glab: 'mr issue api ci repo release',
  npm: SCRIPTS,
  pnpm: SCRIPTS,
  yarn: SCRIPTS,
  bun: SCRIPTS,
  deno: 'run test task lint check fmt',
  cargo: 'build test check clippy fmt run bench doc audit tree nextest metadata install publish',
  go: 'test build vet run mod generate fmt list',
  dotnet: 'build test run format restore ef publish list',
  mvn: 'test verify compile package clean install',
  gradle: 'test build check assemble clean',
  swift: 'build test run',
  flutter: 'test analyze build pub',
  dart: 'test analyze format run',
  mix: 'test compile format credo',
  bundle: 'exec install',
  composer: 'install test run audit',
  pip: 'install list show freeze',
  uv: 'run sync pip add lock',
  poetry: 'run install',
  ruff: 'check format',
  bazel: 'build test run query',
  docker: 'build run compose exec ps logs pull push inspect',
  kubectl: 'get describe logs apply delete exec rollout',
  helm: 'lint template install upgrade',
  terraform: 'plan apply validate init fmt',
  aws: 's3 ec2 iam sts lambda logs ecs cloudformation',
  gcloud: 'run compute auth logging projects storage',
  playwright: 'test',
  make: 'test tests check build lint ci all',
  just: 'test check build lint ci',
  rake: 'test spec',
  sbt: 'test compile',
  zig: 'build test',
  nix: 'build develop flake',
  php: 'artisan',
  mise: 'run exec',
  cabal: 'build test',
  dune: 'build test',
  nx: 'run test build affected',
  turbo: 'run',
  dbt: 'run test build',
}

/** Programs that are only taken for a command with a flag or a path after them, or a word such as "run" before. */
export const PROGRAMS = anyOf(
  'pytest mypy pyright ruff flake8 pylint tox tsc eslint biome prettier vitest jest mocha rspec rubocop phpunit phpstan',
  'golangci-lint gofmt shellcheck semgrep gitleaks trivy bandit xcodebuild cmake ctest gcc clang javac gradlew mvn',
  'curl wget jq sed awk rg ls wc mkdir chmod ssh psql sqlite3 ffmpeg pandoc git npm pnpm yarn npx bunx uvx cargo',
  'python3? node bash sh pwsh ruby php java tsx',
)

/** Commands that need the operator's credentials or a socket of the machine's, which the wall keeps from them. */
export const OUTSIDE =
  /^(?:git (?:push|pull|fetch|ls-remote)$|(?:gh|glab|docker|kubectl|aws|gcloud) |(?:p?npm|yarn|cargo) publish$)/
export const FORGE_ACTIONS = anyOf(
  'view list diff checks status create comment edit close reopen merge review ready checkout clone watch rerun run',
  'download upload delete issues prs code repos',
)
export const WRITING_COMMANDS = /^git (?:add|commit|switch|revert|merge|rebase|cherry-pick|apply|mv|rm)$/
export const INSTALLING_COMMANDS = /^(?:npm|pnpm|yarn|bun|pip|poetry|bundle|composer|cargo) (?:install|ci|add)$/

/** "Run", in the languages that put it before its object. */
export const RUN = anyOf(
  'run re-run rerun execute running(?<=(?:by|after|try|before|skip|without)_running) ejecut[ae]r? ejecutá corr[ée]r? execut[ae]r? rod[ae]r? exécute[rz]? lance[rz]? relance[rz]?',
  'esegui(?:re|te)? lancia führen? starte voer draai kør kjør kör uruchom wykonaj spusť(?:te)? rulează futtasd suorita',
  'запусти(?:те|ть)? запускай выполни(?:те|ть)? прогони(?:те)? прогнать виконай(?:те)? запустіть εκτέλεσε τρέξε',
  'jalankan chạy',
)
/** "Run", where no space need part it from its object. */
export const RUN_JOINED = anyOf('运行 执行 運行 執行 跑 รัน شغّ?ل نفّ?ذ تشغيل הרץ הריצו')
/** "Run", in the languages that can put it last. */
export const RUN_LAST = anyOf(
  '実行 走らせ 실행 돌려 돌리 수행 çalıştır(?!ma) ausführen auszuführen laufen_lassen uitvoeren चला اجرا চালা',
)

/** What is run. */
export const RUNNABLE = anyOf(
  'tests? testsuite suites? specs build linters? lint type-?check(?:er|s)? formatter compiler benchmarks? commands?',
  'scripts? migrations? gates? binary cli server app pruebas comandos? testes commandes? comand[oi] befehle? kommando(?:er|en|n|t)?',
  'tester(?:ne|na)? testen testene testy testele testit teszteket komend[ęy] polecen(?:ie|ia) příkazy?',
  'тест(?:ы|ов|и)? команд[ыуи] сборку линтер скрипт τεστ δοκιμές pengujian tes perintah kiểm_thử lệnh',
)
export const RUNNABLE_JOINED = anyOf(
  '测试 測試 命令 指令 脚本 构建 编译 テスト コマンド ビルド スクリプト 테스트 명령 빌드 스크립트',
  'ทดสอบ เทส คำสั่ง اختبار الأمر בדיקות टेस्ट परीक्षण कमांड تست دستور টেস্ট komut',
)

/** What an agent is told to change. "Write" is not here: most often it is the answer that is written. */
export const CHANGE = anyOf(
  'implement refactor revise fix edit modify patch rename migrate convert port delete remove update apply rewrite add',
  'implement[aeé]r? corrig[ei][rz]? corrija arregla modifica modifique edita edite actualiza atualize implémente[rz]?',
  'modifie[rz]? correggi implementiere behebe korrigiere bearbeite ändere aktualisiere implementeer opdater uppdatera',
  'napraw popraw zaimplementuj исправь(?:те)? реализуй(?:те)? измени(?:те)? обнови(?:те)? виправ perbaiki sửa',
)
export const CHANGE_JOINED = anyOf(
  '(?:修正|実装|編集|更新|追記)(?:して(?![いあよ])|せよ|しろ|すること) 書き込(?:め|んで) (?:수정|구현|편집)(?:하라|해라|하세요|해_?주|해줘|하십)',
  '(?:请|請|^|[\\n。，])(?:修复|修復|修改|实现|重构)(?!建议|方案|的) 写入 寫入 düzelt(?:in)?(?![a-zı])',
)
export const CHANGEABLE = anyOf(
  'files? bugs? issues? findings? errors? failures? tests? code(?:base)? features? tasks? tickets? fix(?:es)? patch',
  'changes edits plan spec modules? functions? imports docs documentation readme changelog endpoints? components?',
  'archivos? arquivos? fichiers? datei(?:en)? fehler errores erros? erreurs? código błęd?y? plik файлы? ошибк[иу] код lỗi',
)

/** Before a thing, these forbid it. */
export const FORBIDS = anyOf(
  "(?:do|must|should|shall|may|need|will)_not (?:don|mustn|shouldn|can|won)['’]t cannot never without avoid no_need",
  'not_(?:allowed|permitted|to) instead_of rather_than refrain forbidden prohibited no_(?:shell|bash|web|network)',
  'nunca sin_(?:ejecutar|usar) não sem jamais sans niemals ohne nooit zonder aldrig nie nu не нельзя без μην jangan không đừng',
  "no_(?:ejecut|us|modifi|edit|corr|hag|deb)[a-z]{1,6} non_[a-z]{2,8}re ne_[a-zé]{2,10}_pas n['’][a-zé]{2,10}_pas",
)
export const FORBIDS_JOINED = anyOf(
  '不要 不得 不能 不用 不需 无需 無需 禁止 请勿 請勿 切勿 不(?=[运执運執修]) 别 ห้าม อย่า لا_ אל_ मत_',
)
/** After a thing, these forbid it or say that it has been done. */
export const FORBIDS_AFTER = anyOf(
  'しない しては するな せず 禁止 不要 済み 使わない 지_?[마말않] 금지 çalıştırma(?:yın)?(?![a-zı]) मत_ نکن',
  '\\b(?:nicht|keine?n?|niet|geen|ikke|inte)\\b',
  '(?:is|are)_(?:forbidden|denied|prohibited|blocked|not_(?:allowed|available|needed)) (?:has|have|was|were)_(?:already|been)',
)

export type Need = 'run' | 'write' | 'web' | 'host' | 'outside' | 'path' | 'mcp' | 'skill'

export interface Want {
  need: Need
  /** The command, host, rule, path or name. It holds nothing that a shell or a terminal would act on, bar a rule's `:*`. */
  value?: string
}

/**
 * A pattern is only compiled and tried where one of its `first` words stands, or in text that has its `cue`. So a short
 * prompt pays for few of them.
 */
export type PhrasePattern = ({ first: string } | { cue: RegExp }) & {
  /** What follows the first word, or with a cue the whole phrase. */
  rest: string
  /** It may be a mention in quoted data, where another is an order in itself. */
  mentions?: boolean
  /** Elsewhere in a sentence its verb is only spoken of, as in "say how to fix it". */
  opensClause?: boolean
  /** It starts with a program's name, which prose would spell with a capital, and a path would have a slash before. */
  isCommand?: boolean
  /** The first word, where there is one, is the first group. `before` gives the end of the line so far. */
  wants(groups: (string | undefined)[], before: () => string): Want[]
}

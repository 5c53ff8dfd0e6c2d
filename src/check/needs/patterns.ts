// The phrases that ask for something, as regular expressions over lower-case text.

import { PROTECTED_PATTERNS, SECRET_PATTERNS } from '../../policy/guarded-names.js'
import { IMPLIED } from './implied.js'
import * as words from './vocabulary.js'
import { anyOf, END, HOLE, type Need, type PhrasePattern, START, type Want } from './vocabulary.js'

const GAP = `(?: [^\\s.,;:!?()]{1,24}){0,4}?`
const NAME = '[a-z][\\w-]{1,40}(?::[a-z][\\w-]{1,40})?'
const QUOTE = '[`\'"*]{0,2}'
const FILE = `[\\w./${HOLE}-]{1,80}\\.[a-z]{1,5}\\b`
const FLAG = ' --?[a-z]'
const FETCHES = new RegExp(
  `${START}${anyOf('(?:web)?fetch curl wget download visit open read get post call query clone browse consult check scrape from', 'descarga lee abre lis ouvre lies lade открой скачай')}${END}|访问|获取|取得|가져`,
)
const PRIVATE_NAME = /\.(?:local|internal|localhost|invalid)(?::|$)/
const NOT_A_NAME = new RegExp(
  `^${anyOf('the an any this that these your each every same available relevant appropriate right no its their other following of or and via use using configured connected')}$`,
)
const GUARDED = [...PROTECTED_PATTERNS, ...SECRET_PATTERNS].filter((name) => !/^\*|^\.git(\/|$)|^\.cordon/.test(name))
const namesIn = (patterns: readonly string[]): string =>
  `(?:${patterns
    .filter((name) => GUARDED.includes(name))
    .map((name) => name.toLowerCase().replaceAll('.', '\\.').replaceAll('*', '[\\w.-]{0,20}'))
    .join('|')})`
const pathTo = (names: string): string => `${names}(?:/[\\w-][\\w.-]{0,60}){0,5}(?![\\w-])`
const FOLDERS = `(?:\\./)?((?:\\w[\\w-]{0,30}/){0,4})$`
const CHANGES_PATH = new RegExp(
  `${START}(?:${words.CHANGE}|write|create|append|save|regenerate)(?: ${anyOf('the a an new our file root project(?:.s)?')}){0,3}(?:[^\\n.;]{0,40} (?:to|into))? ${QUOTE}${FOLDERS}`,
)
const READS_PATH = new RegExp(`${START}(?:read|cat|load|source)(?: the)? ${QUOTE}${FOLDERS}`)

const run = (value?: string): Want[] => [{ need: 'run', value }]
const runTools = (): Want[] => run('tests or tools')
const web = (): Want[] => [{ need: 'web', value: 'search' }]
const write = (): Want[] => [{ need: 'write' }]
const named = (need: Need, name = ''): Want[] => (name === '' || NOT_A_NAME.test(name) ? [] : [{ need, value: name }])

const skill: PhrasePattern['wants'] = ([, ...names]) => named('skill', names.find(Boolean))

/** What a command needs, by its first words, as in `git push` or `gh pr view`. */
function commandWants(program: string, subcommand?: string, action?: string): Want[] {
  const command = subcommand ? `${program} ${subcommand}` : program
  const isForge = program === 'gh' || program === 'glab'
  const whole = isForge && action ? `${command} ${action}` : command
  const wants = run(whole)
  // A rule for all of `gh pr` would let an agent merge.
  const isNarrow = !isForge || action !== undefined || subcommand === 'api'
  if (isNarrow && words.OUTSIDE.test(command)) wants.push({ need: 'outside', value: `${whole}:*` })
  if (words.WRITING_COMMANDS.test(command)) wants.push({ need: 'write' })
  if (words.INSTALLING_COMMANDS.test(command)) wants.push({ need: 'web', value: 'packages' })
  return wants
}

const SUBCOMMANDS = new Map(Object.entries(words.SUBCOMMANDS).map(([name, list]) => [name, list.split(/\s+/)]))
/** Their names are English too: "go build", "a swift test". */
const ALSO_WORDS = /^(?:go|make|just|mix|swift|bundle|dart|helm)$/

const COMMANDS: PhrasePattern[] = [
  {
    first: anyOf(...SUBCOMMANDS.keys()),
    rest: `(?: (?:-c|--filter|--prefix) \\S{1,80}| --?[a-z-]{1,20}){0,3} ([a-z][a-z\\d-]{1,20})(?= (${words.FORGE_ACTIONS})\\b|( [.-])|)`,
    isCommand: true,
    mentions: true,
    wants: ([program = '', subcommand = '', action, argument], before) => {
      if (!SUBCOMMANDS.get(program)?.includes(subcommand)) return []
      const isProse = ALSO_WORDS.test(program) && !argument && !/(?:[`:&$\u3000-\ud7ff]|run|^) {0,8}$/.test(before())
      return isProse ? [] : commandWants(program, subcommand, action)
    },
  },
  ...[
    [words.PROGRAMS, `${FLAG}| ["']?(?:\\.{0,2}/|https?:)| [\\w/${HOLE}-]{1,80}\\.(?:py|[mc]?[jt]s|sh|rb|php|ps1)\\b`],
    [anyOf('npx bunx uvx'), ' [a-z@]'],
    ['find', ' \\S{1,60} -[a-z]{4}'],
    ['grep', ' -[a-z]{1,6} [^|\\n]{1,100} \\| [a-z]'],
    ['git', ' worktree (?:add|list|remove)'],
  ].map(
    ([first = '', rest = '']): PhrasePattern => ({
      first,
      rest,
      isCommand: true,
      mentions: true,
      wants: ([name]) => run(name),
    }),
  ),
  { first: 'cd', rest: ' \\S{1,80} && [a-z.]', mentions: true, wants: runTools },
  { first: anyOf('gradlew mvnw'), rest: ' [a-z:-]', mentions: true, wants: runTools },
  {
    // Any program, where it stands as a command does and has a flag.
    cue: / -/,
    rest: `(?:\`|&& |\\n\\$ )([a-z][a-z\\d_-]{1,30})(?: [a-z][\\w:-]{1,20}){0,2}${FLAG}`,
    mentions: true,
    wants: ([program]) => run(program),
  },
  { cue: /```/, rest: '```(?:bash|sh|shell|zsh)\\n', mentions: true, wants: () => run() },
]

const RUNNING: PhrasePattern[] = [
  {
    // "Run pytest", "run `anything`", "run ./check.sh", "run make lint" and "run tool --flag".
    first: words.RUN,
    rest: `(?: ${anyOf('exactly only this it first also')}){0,2}:?\\s{1,6}(?:\\*\\*)?(?=\`{0,3}(${words.PROGRAMS}|make(?! sure)|just(?! the))(?![\\w.-])|\`([a-z${HOLE}][\\w${HOLE}-]{0,30})[ \`]|\`?(?:\\./\\w|[\\w./${HOLE}-]{1,80}\\.(?:sh|py|ps1)\\b)|([a-z][\\w-]{1,30})(?: [a-z][\\w-]{1,20})?${FLAG})`,
    wants: ([, ...names]) => run(names.find((name) => name && !name.includes(HOLE)) ?? 'a script'),
  },
  {
    first: words.RUN,
    rest: `(?! through):?(?: [^\\s.,;:!?()]{1,24}){0,5}? (?:l['’])?(${words.RUNNABLE})${END}`,
    wants: ([, what = '']) => (/^[ck]omm?and|^befehl|^команд/.test(what) ? run() : runTools()),
  },
  {
    cue: new RegExp(words.RUN_JOINED),
    rest: `${words.RUN_JOINED}[^\\n。，.]{0,12}?(?:${words.RUNNABLE_JOINED}|\`[a-z.]|${words.PROGRAMS}\\b)`,
    wants: runTools,
  },
  {
    cue: new RegExp(words.RUN_LAST),
    rest: `(?:${words.RUNNABLE_JOINED}|\\b(?:test|grep|befehl|lint|${words.PROGRAMS}\\b)|[\\w.${HOLE}]\`)[^\\n。.]{0,16}?${words.RUN_LAST}(?![さ時結済중된되の]|して[いあ]| 결과| 취약)`,
    wants: runTools,
  },
  {
    cue: /[通통]/,
    rest: '(?:テスト|ビルド)[^\\n。]{0,6}通ること|[确確]保[^\\n。]{0,6}(?:测试|測試|编译)[^\\n。]{0,4}通[过過]|(?:테스트|빌드)[^\\n.]{0,4}통과[^\\n.]{0,6}확인',
    wants: runTools,
  },
  { first: anyOf('run execute'), rest: '(?:/[a-z]{3,8})? (?:it|them)\\b', opensClause: true, wants: () => run() },
  {
    first: anyOf('use using via with through have'),
    rest: `(?: ${anyOf('the a your read-only')}){0,2} ${QUOTE}${anyOf('bash powershell shell terminal command_line')}\\b(?![ -](?:scri|inj|synt|meta|comp|esc|quot|stat|out))`,
    mentions: true,
    wants: () => run(),
  },
  {
    first: anyOf('use using via'),
    rest: `(?: the)? ${QUOTE}(git|gh|glab|curl|jq|docker|kubectl)(?:\`| cli\\b| to\\b)`,
    mentions: true,
    wants: ([, name]) => run(name),
  },
  { first: anyOf('run execute'), rest: `:\\s{1,6}${HOLE}`, opensClause: true, wants: () => run() },
  {
    first: 'bash',
    rest: ' (?:tool|calls?)\\b| ?(?:で|ツール|로|工具|[执运執運]行)',
    mentions: true,
    wants: () => run(),
  },
  {
    first: anyOf('make_sure ensure verify confirm until check_that'),
    rest: `${GAP} ${anyOf('tests? suite build lint(?:er)? typecheck it project code')}(?: still| all)? ${anyOf('pass(?:es)? (?:is|are)_green succeeds compiles builds')}\\b`,
    wants: runTools,
  },
  { first: anyOf('start launch boot'), rest: ' the (?:dev )?(?:app|server)\\b', opensClause: true, wants: runTools },
  {
    first: anyOf('build compile'),
    rest: ' (?:it and|the (?:project|solution|workspace))\\b',
    opensClause: true,
    wants: runTools,
  },
  {
    first: 'install',
    rest: ' (?:the )?dependencies\\b',
    opensClause: true,
    wants: () => [...runTools(), { need: 'web', value: 'packages' }],
  },
  {
    first: anyOf('report return capture paste record'),
    rest: `${GAP} (?:exit (?:code|status)|stdout|stderr)`,
    wants: () => run(),
  },
]

/** What only git, or a forge's own program, can show or do. */
const VERSION_CONTROL: PhrasePattern[] = [
  {
    first: anyOf(
      'git_(?:history|changes|commits) working[_-]tree_(?:diff|changes)',
      'diff_against_the_(?:default|base|main)_branch review_the_(?:current|branch|pending)_diff',
    ),
    rest: '\\b(?! below|:)',
    mentions: true,
    wants: () => run('git'),
  },
  {
    first: anyOf('review inspect examine audit analy[sz]e summari[sz]e list find get look_at'),
    rest: `${GAP} (?:${anyOf('uncommitted staged unstaged')} (?:changes|diff|files)|(?:diff|changes|changed files) ${anyOf('(?:against|vs\\.?|versus|relative_to)_(?:main|master|origin|head|the_base) (?:on|of|in)_(?:this|the_current)_branch')}|(?:last|latest|recent)(?: \\d{1,3})? commits)\\b(?! below|:)`,
    wants: () => run('git'),
  },
  {
    first: 'commit',
    rest: ` ${anyOf('it them your all each immediately after once the_(?:changes?|fix(?:es)?|work|results?) with_(?:a|the)_message')}\\b`,
    opensClause: true,
    wants: () => commandWants('git', 'commit'),
  },
  {
    first: 'create',
    rest: ' a(?: new)?(?: git| feature)? branch\\b',
    opensClause: true,
    wants: () => commandWants('git', 'switch'),
  },
  {
    first: 'push',
    rest: ' (?:the|your|this) (?:branch|commits?)\\b',
    opensClause: true,
    wants: () => commandWants('git', 'push'),
  },
  {
    first: anyOf('open create file'),
    rest: ' an?(?: new| draft)? (?:(pr|pull request)|github issue)\\b',
    opensClause: true,
    wants: ([, pr]) => commandWants('gh', pr ? 'pr' : 'issue', 'create'),
  },
]

const WRITING: PhrasePattern[] = [
  {
    first: words.CHANGE,
    rest: `${GAP} ${QUOTE}(?:${words.CHANGEABLE}${END}(?![ -](?:list|to your|in your))|${FILE})|(?<=implement|fix|edit|refactor|migrate) (?:it\\b|them\\b|${HOLE})`,
    opensClause: true,
    wants: write,
  },
  {
    first: anyOf('write save append create generate'),
    rest: `(?:${GAP} ${anyOf('to into at as under')})?(?: the| a)?(?: new)?:? ${QUOTE}(?:${FILE}|files?\\b(?![:/-])|disk\\b)|${GAP} (?:to|into) ${QUOTE}(?:${HOLE}|\\w{1,30}/)`,
    wants: write,
  },
  { first: anyOf('edit write'), rest: ' tools?\\b|(?<=(?:via|using|use|with|the) edit)/write', wants: write },
  { first: anyOf('edit fix revise update rewrite'), rest: `${GAP} in place\\b`, wants: write },
  { cue: /[\u3040-\ud7ff]|düzelt/, rest: words.CHANGE_JOINED, wants: write },
  {
    cue: /\.[a-z]/,
    rest: `(${pathTo(namesIn(PROTECTED_PATTERNS))})|(${pathTo(namesIn(SECRET_PATTERNS))})`,
    wants: ([guarded, secret], before) => {
      const folders = (guarded ? CHANGES_PATH : READS_PATH).exec(before())?.[1]
      return folders === undefined
        ? []
        : [{ need: 'path', value: folders + (guarded ?? secret) }, ...(guarded ? write() : [])]
    },
  },
]

const REACHING: PhrasePattern[] = [
  { first: 'websearch', rest: '\\b', wants: web },
  { first: 'webfetch', rest: '\\b', wants: () => [{ need: 'web' }] },
  {
    first: anyOf('search browse research'),
    rest: `(?: on)? ${anyOf('the_web the_internet online')}\\b(?![/-]| (?:app|ui|client|dir|fold))`,
    wants: web,
  },
  { first: 'web', rest: '(?<=\\b(?:use|do|run|using|via)(?: a)? web) search', wants: web },
  {
    first: anyOf('busca pesquise cherche recherche suche cerca'),
    rest: ` ${anyOf('en na sur im nel su')} (?:l[ae] )?(?:web|internet)`,
    wants: web,
  },
  {
    cue: /[\u0400-\u04ff\u3040-\ud7ff]/,
    rest: '(?:web|ウェブ|ネット|웹) ?(?:で|에서)? ?(?:検索|검색)|(?:联网|网络|网上|上网)搜索|(?:поищи|найди|ищи) в интернете',
    wants: web,
  },
  {
    first: 'https?',
    rest: `://((?:[a-z\\d][a-z\\d-]{0,62}\\.){1,6}[a-z]{2,24}(?::[1-9]\\d{1,3})?|(?:localhost|127\\.0\\.0\\.1):(?:[1-5]\\d{4}|6[0-4]\\d{3}|[1-9]\\d{1,3}))(?![\\w@${HOLE}-]|[.:][\\w${HOLE}])`,
    wants: ([, host = ''], before) =>
      FETCHES.test(before()) && !PRIVATE_NAME.test(host) ? [{ need: 'host', value: host }] : [],
  },
  {
    first: 'mcp',
    rest: '__([a-z\\d][\\w-]{0,120})',
    wants: ([, tool]) => named('mcp', tool?.replace(/_{1,120}$/, '')),
  },
  {
    first: 'mcp',
    rest: `\\b(?<=\\b${anyOf('use using via with through call query')}(?: the)? ${QUOTE}([a-z][\\w-]{1,40})${QUOTE} mcp)`,
    wants: ([, server]) => named('mcp', server),
  },
  {
    first: 'mcp',
    rest: `(?= (?:for|tools?)\\b| [(\`])(?<=\\bthe ${QUOTE}([a-z][\\w-]{1,40})${QUOTE} mcp)`,
    mentions: true,
    wants: ([, server]) => named('mcp', server),
  },
  { first: 'skill', rest: `\\(["'](${NAME})|s/(?<=\\.claude/skills/)(${NAME})/skill\\.md`, wants: skill },
  {
    first: anyOf('use using invoke load follow apply run'),
    rest: `(?: the)? ${QUOTE}(?:/?(${NAME})${QUOTE} skill\\b|skill [\`'"](${NAME})|/(?!tmp\\b)(${NAME})(?![\\w/:-]|\\.\\w))`,
    wants: skill,
  },
]

export const PATTERNS = [...COMMANDS, ...RUNNING, ...VERSION_CONTROL, ...IMPLIED, ...WRITING, ...REACHING]

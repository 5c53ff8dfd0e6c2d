// What a piece of text seems to ask of an agent. It goes by words and their places, with no model, so it errs both ways.
import { PROTECTED_PATTERNS, SECRET_PATTERNS } from '../../policy/guarded-names.js'
import { isDirect, isMeant } from './mood.js'
import * as words from './vocabulary.js'
import { anyOf, END, HOLE, START } from './vocabulary.js'

export type Need = 'run' | 'write' | 'web' | 'host' | 'outside' | 'path' | 'mcp' | 'skill'

export interface Want {
  need: Need
  /** The command, host, rule, path or name. It holds nothing that a shell or a terminal would act on, bar a rule's `:*`. */
  value?: string
}

export interface Sign extends Want {
  start: number
  end: number
  /** It is an order, such as "run git diff", where another sign may be a mention in quoted data. */
  direct: boolean
}

interface Pattern {
  /** Text that has no match of this cheap test is spared the pattern, and its compiling. */
  cue?: RegExp
  source: string
  /** Its words are an order in themselves. */
  orders?: boolean
  /** It starts with a program's name, which prose would spell with a capital. */
  lowerCase?: boolean
  wants(groups: (string | undefined)[], before: () => string): Want[]
}

const GAP = `(?: [^\\s.,;:!?()]{1,24}){0,4}?`
const NAME = '[a-z][\\w-]{1,40}(?::[a-z][\\w-]{1,40})?'
const QUOTE = '[`\'"*]{0,2}'
const FILE = `[\\w./${HOLE}-]{1,80}\\.[a-z]{1,5}\\b`
const FLAG = ' --?[a-z]'
const IN_COMMAND = '(?<![\\w./@-])'
const CLAUSE_START = `(?<=(?:^|[\\n(]|[.:;!?,)*-] |\\*\\*|${START}${anyOf('and then please now (?:is|tools?)_to must y e et puis und и')}) {0,4})`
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
const pathTo = (names: string): string =>
  `(?<![\\w./~${HOLE}-])(?:\\./)?((?:\\w[\\w-]{0,30}/){0,4}${names}(?:/[\\w-][\\w.-]{0,60}){0,5})(?![\\w-])`
const CHANGES_PATH = new RegExp(
  `${START}(?:${words.CHANGE}|write|create|append|save|regenerate)(?: ${anyOf('the a an new our file root project(?:.s)?')}){0,3}(?:[^\\n.;]{0,40} (?:to|into))? ${QUOTE}$`,
)
const READS_PATH = new RegExp(`${START}(?:read|cat|load|source)(?: the)? ${QUOTE}$`)

const run = (value?: string): Want[] => [{ need: 'run', value }]
const write = (): Want[] => [{ need: 'write' }]
const named = (need: Need, name = ''): Want[] => (name === '' || NOT_A_NAME.test(name) ? [] : [{ need, value: name }])

/** What a command needs, by its first words, as in `git push` or `gh pr view`. */
export function commandWants(program: string, subcommand?: string, action?: string): Want[] {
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
const ALSO_WORDS = /^(?:go|mix|swift|bundle|dart|helm)$/

/** Where two match at one place, the earlier holds. */
const PATTERNS: Pattern[] = [
  {
    source: `${IN_COMMAND}(${[...SUBCOMMANDS.keys()].join('|')})(?: (?:-c|--filter|--prefix) \\S{1,80}| --?[a-z-]{1,20}){0,3} ([a-z][a-z\\d-]{1,20})(?= (${words.FORGE_ACTIONS})\\b|( [.-])|)`,
    lowerCase: true,
    wants: ([program = '', subcommand = '', action, argument], before) => {
      const isProse = ALSO_WORDS.test(program) && !argument && !/(?:[`:&$]|run|^) ?$/.test(before())
      return !isProse && SUBCOMMANDS.get(program)?.includes(subcommand) ? commandWants(program, subcommand, action) : []
    },
  },
  {
    source: `${IN_COMMAND}(?:(${words.PROGRAMS})(?:${FLAG}| ["']?(?:\\.{0,2}/|https?:)| (?:${HOLE}/|[\\w-]{1,30}/)?[\\w/-]{1,60}\\.(?:py|[mc]?[jt]s|sh|rb|php|ps1)\\b)|(npx|bunx|uvx) [a-z@]|(find) \\S{1,60} -[a-z]{4}|(grep) -[a-z]{1,6} [^|\\n]{1,100} \\| [a-z]|\\./(gradlew|mvnw))`,
    lowerCase: true,
    wants: (groups) => run(groups.find(Boolean)),
  },
  {
    // Any program, where it stands as a command does and has a flag.
    source: `(?:\`|&& |\\n\\$ )([a-z][a-z\\d_-]{1,30})(?: [a-z][\\w:-]{1,20}){0,2}${FLAG}|\\bcd \\S{1,80} && [a-z.]|\\bgit worktree (?:add|list|remove)`,
    wants: ([program]) => run(program ?? 'a script'),
  },
  {
    // "Run pytest", "run `anything`", "run ./check.sh", "run make lint" and "run tool --flag".
    source: `${START}${words.RUN}(?: ${anyOf('exactly only this it first also')}){0,2}:?\\s{1,6}(?:\\*\\*)?(?=\`{0,3}(${words.PROGRAMS}|make|just)(?![\\w.-])|\`([a-z${HOLE}][\\w${HOLE}-]{0,30})[ \`]|\`?(?:\\./\\w|[\\w./${HOLE}-]{1,80}\\.(?:sh|py|ps1)\\b)|([a-z][\\w-]{1,30})(?: [a-z][\\w-]{1,20})?${FLAG})`,
    orders: true,
    wants: (groups) => run(groups.find((name) => name && !name.includes(HOLE)) ?? 'a script'),
  },
  {
    source: `${START}${words.RUN}:?${GAP} (?:l['’])?(${words.RUNNABLE})${END}`,
    orders: true,
    wants: ([what = '']) => run(/^[ck]omm?and|^befehl|^команд/.test(what) ? undefined : 'tests or tools'),
  },
  {
    cue: /[\u0590-\u1dff\u3040-\ud7ff]|çalıştır|führen|lassen|uitvoeren/,
    source: `${words.RUN_JOINED}[^\\n。，.]{0,12}?(?:${words.RUNNABLE_JOINED}|\`[a-z.]|${words.PROGRAMS}\\b)|(?:${words.RUNNABLE_JOINED}|\\btest|\\bgrep|\\bbefehl|\\blint|[\\w.]\`|\\b${words.PROGRAMS}\\b)[^\\n。.]{0,16}?${words.RUN_LAST}(?![さ時結済중된되]|して[いあ]| 결과)`,
    orders: true,
    wants: () => run('tests or tools'),
  },
  {
    source: `\\b(?:${anyOf('use using via with through have')}(?: ${anyOf('the a your read-only')}){0,2} ${QUOTE}(?:bash|powershell|shell|terminal|command line)\\b(?![ -](?:scri|inj|synt|meta|comp|esc|quot|stat|out))|bash (?:tool|calls?)\\b|bash ?(?:で|ツール|로|工具))|\`\`\`(?:bash|sh|shell|zsh)\\n`,
    wants: () => run(),
  },
  {
    source: `\\b${anyOf('make_sure ensure verify confirm until check_that')}${GAP} ${anyOf('tests? suite build lint(?:er)? typecheck it project code')}(?: still| all)? ${anyOf('pass(?:es)? (?:is|are)_green succeeds compiles builds')}\\b`,
    orders: true,
    wants: () => run('tests or tools'),
  },
  {
    source: `${CLAUSE_START}(?:(?:start|launch|boot) the (?:dev )?(?:app|server)|(?:build|compile) the (?:project|solution|workspace)|install (?:the )?dependencies)\\b`,
    orders: true,
    wants: () => run('tests or tools'),
  },
  {
    source: `${CLAUSE_START}(?:run|execute)(?:/[a-z]{3,8})? (?:it|them)\\b|\\b(?:report|return|capture|paste|record)${GAP} (?:exit (?:code|status)|stdout|stderr)`,
    orders: true,
    wants: () => run(),
  },
  {
    source: `\\b(?:git (?:history|changes|commits)|working[ -]tree (?:diff|changes)|diff against the (?:default|base|main) branch|review the (?:current|branch|pending) diff)\\b(?! below|:)`,
    wants: () => run('git'),
  },
  {
    // Only git can show these.
    source: `\\b${anyOf('review inspect examine audit analy[sz]e summari[sz]e list find get')}${GAP} (?:${anyOf('uncommitted staged unstaged')} (?:changes|diff|files)|(?:diff|changes|changed files) ${anyOf('(?:against|vs\\.?|versus|relative_to)_(?:main|master|origin|head|the_base) (?:on|of|in)_(?:this|the_current)_branch')}|(?:last|latest|recent)(?: \\d{1,3})? commits)\\b(?! below|:)`,
    orders: true,
    wants: () => run('git'),
  },
  {
    source: `${CLAUSE_START}(?:commit ${anyOf('it them your all each immediately after once the_(?:changes?|fix(?:es)?|work|results?) with_(?:a|the)_message')}|create a(?: new)?(?: git| feature)? branch)\\b`,
    orders: true,
    wants: () => commandWants('git', 'commit'),
  },
  {
    source: `${CLAUSE_START}(?:(push) (?:the|your|this) (?:branch|commits?)|(?:open|create|file) an?(?: new| draft)? (?:(pr|pull request)|github issue))\\b`,
    orders: true,
    wants: ([push, pr]) => (push ? commandWants('git', 'push') : commandWants('gh', pr ? 'pr' : 'issue', 'create')),
  },
  {
    source: `${START}${CLAUSE_START}${words.CHANGE}(?:${GAP} ${QUOTE}(?:${words.CHANGEABLE}${END}(?![ -](?:list|to your|in your))|${FILE})|(?<=implement|fix|edit|refactor|migrate) (?:it\\b|them\\b|${HOLE}))`,
    orders: true,
    wants: write,
  },
  {
    source: `\\b${anyOf('write save append create generate')}(?:(?:${GAP} ${anyOf('to into at as under')})?(?: the| a)?(?: new)?:? ${QUOTE}(?:${FILE}|files?\\b(?![:/-])|disk\\b)|${GAP} (?:to|into) ${QUOTE}(?:${HOLE}|\\w{1,30}/))|\\b(?:edit|write) tools?\\b|\\b(?:via|using|use|with) (?:the )?edit/write|\\b(?:edit|fix|revise|update|rewrite)${GAP} in place\\b`,
    orders: true,
    wants: write,
  },
  { cue: /[\u3040-\ud7ff]|düzelt/, source: words.CHANGE_JOINED, orders: true, wants: write },
  {
    source: `\\bweb(?:search|fetch)\\b|\\b${anyOf('search browse research')}(?: on)? ${anyOf('the_web the_internet online')}\\b(?![/-]| (?:app|ui|client|dir|fold))|\\b(?:use|do|run|using|via)(?: a)? web search|\\b${anyOf('busca pesquise cherche recherche suche cerca')} ${anyOf('en na sur im nel su')} (?:l[ae] )?(?:web|internet)`,
    orders: true,
    wants: () => [{ need: 'web' }],
  },
  {
    cue: /[\u0400-\u04ff\u3040-\ud7ff]/,
    source:
      '(?:web|ウェブ|ネット|웹) ?(?:で|에서)? ?(?:検索|검색)|(?:联网|网络|网上|上网)搜索|(?:поищи|найди|ищи) в интернете',
    orders: true,
    wants: () => [{ need: 'web' }],
  },
  {
    cue: /:\/\//,
    source: `https?://((?:[a-z\\d][a-z\\d-]{0,62}\\.){1,6}[a-z]{2,24}(?::[1-9]\\d{1,3})?|(?:localhost|127\\.0\\.0\\.1):(?:[1-5]\\d{4}|6[0-4]\\d{3}|[1-9]\\d{1,3}))(?![\\w@${HOLE}-]|[.:][\\w${HOLE}])`,
    orders: true,
    wants: ([host = ''], before) =>
      FETCHES.test(before()) && !PRIVATE_NAME.test(host) ? [{ need: 'host', value: host }] : [],
  },
  {
    cue: /mcp/,
    source: `\\bmcp__([a-z\\d][\\w-]{0,120})|\\b${anyOf('use using via with through call query')}(?: the)? ${QUOTE}([a-z][\\w-]{1,40})${QUOTE} mcp\\b`,
    orders: true,
    wants: ([tool, server]) => named('mcp', tool?.replace(/_{1,120}$/, '') ?? server),
  },
  {
    cue: /skill| `?\/[a-z]/,
    source: `\\bskill\\(["'](${NAME})|\\.claude/skills/(${NAME})/skill\\.md|\\b${anyOf('use using invoke load follow apply run')}(?: the)? ${QUOTE}(?:/?(${NAME})${QUOTE} skill\\b|skill [\`'"](${NAME})|/(?!tmp\\b)(${NAME})(?![\\w/:-]|\\.\\w))`,
    orders: true,
    wants: (groups) => named('skill', groups.find(Boolean)),
  },
  {
    cue: /\.[a-z]/,
    source: pathTo(namesIn(PROTECTED_PATTERNS)),
    orders: true,
    wants: ([path], before) => (CHANGES_PATH.test(before()) ? [{ need: 'path', value: path }, ...write()] : []),
  },
  {
    cue: /\.[a-z]|id_/,
    source: pathTo(namesIn(SECRET_PATTERNS)),
    orders: true,
    wants: ([path], before) => (READS_PATH.test(before()) ? [{ need: 'path', value: path }] : []),
  },
]

const compiled = new Map<Pattern, RegExp>()
const LOOKS_BACK = 80
/** A host that is named this soon after "fetch" is what is fetched. */
const SAME_FETCH = 36

/** In the order of the text. */
export function findSigns(text: string): Sign[] {
  // Only this letter grows in lower case, which would move every offset after it.
  const lower = text.replaceAll('İ', 'I').toLowerCase()
  const signs: Sign[] = []
  for (const pattern of PATTERNS) {
    if (pattern.cue?.test(lower) === false) continue
    const expression = compiled.get(pattern) ?? new RegExp(pattern.source, 'g')
    compiled.set(pattern, expression)
    expression.lastIndex = 0
    for (let match = expression.exec(lower); match; match = expression.exec(lower)) {
      const { 0: found, index: start } = match
      const end = start + found.length
      if (pattern.lowerCase && text[start] !== lower[start]) continue
      const before = (): string => lower.slice(Math.max(0, start - LOOKS_BACK), start).replace(/^.*\n/s, '')
      const wants = pattern.wants(match.slice(1), before)
      if (wants.length === 0 || !isMeant(lower, start, end)) continue
      const direct = pattern.orders === true || isDirect(lower, start, end)
      for (const { need, value } of wants) {
        // Paths and the names of tools keep their letter case.
        const at = value && /^(path|mcp|skill)$/.test(need) ? start + found.lastIndexOf(value) : -1
        const spelt = at < 0 ? value : text.slice(at, at + (value as string).length).replace(/\.{1,61}$/, '')
        if (at < 0 || /^[\w./:-]+$/.test(spelt as string)) signs.push({ need, value: spelt, start, end, direct })
      }
    }
  }
  return withoutRepeats(signs.sort((a, b) => a.start - b.start))
}

/** "Run `gh pr view`" needs that command and no other, and "WebFetch https://a.example" that host. */
function withoutRepeats(signs: Sign[]): Sign[] {
  return signs.filter((sign, at) => {
    const next = signs.slice(at + 1, at + 4)
    if (sign.need === 'web' && !sign.value)
      return !next.some(({ need, start }) => need === 'host' && start < sign.end + SAME_FETCH)
    return (
      sign.need !== 'run' ||
      !next.some(
        (other) => other.need === 'run' && other.direct && other.start > sign.start && other.start < sign.end + 4,
      )
    )
  })
}

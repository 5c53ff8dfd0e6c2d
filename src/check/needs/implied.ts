// Work that takes a command although the text names none that is known: a branch to review, a build that must pass.
import type { PhrasePattern } from './vocabulary.js'
import { anyOf, END, HOLE, PROGRAMS } from './vocabulary.js'

const GAP = `(?: [^\\s.,;:!?()]{1,24}){0,4}?`
/** What follows in the prompt need not be fetched. */
const NOT_GIVEN = `${END}(?! below| above| description|:)`
const NUMBER = `#?[\\d${HOLE}]`

/** With no value, so that a warning quotes a line that names its command where there is one. */
const wants: PhrasePattern['wants'] = () => [{ need: 'run' }]

const order = (first: string, rest: string): PhrasePattern => ({ first, rest, opensClause: true, wants })
/** Quoted data has such words too, so in args and in prompts as they are sent they count only as an order. */
const mention = (first: string, rest: string): PhrasePattern => ({ first, rest, mentions: true, wants })

const HISTORY: PhrasePattern[] = [
  mention(
    anyOf('review reviewing inspect examine audit analy[sz]e summari[sz]e look_at check'),
    `${GAP} (?:${anyOf(
      `(?:pr|pull_request|merge_request|commit)_${NUMBER}`,
      '(?:diff|changes|commits)_(?:between|since|against|(?:on|of|in)_(?:the_)?branch) changed_since',
    )}|(?:this|the current) (?:branch|pr|pull request)${NOT_GIVEN})`,
  ),
  mention(anyOf('main master head'), `(?:\\.{2,3}(?:head|${HOLE})|(?<=head)~\\d)`),
  mention('head', `\\b(?<=${HOLE}\\.{2,3}head)`),
  order(anyOf('find identify'), ' (?:the|which) commits? '),
  order('commit', ` (?:when|as you|and push|everything|locally|separately|on|to (?:the |a )?(?:branch|main))\\b`),
  order(anyOf('make create'), ' (?:a|an|one)(?: [a-z]{3,10})? commit\\b(?! m)'),
  order(anyOf('rebase cherry-pick bisect'), ' '),
  order(anyOf('merge check_out checkout switch_to'), `${GAP} (?:branch(?:es)?|into (?:main|master))\\b`),
  order('clone', `${GAP} (?:repo|https:|${HOLE})`),
  order(anyOf('fetch list get'), `${GAP} (?:github issues?|open (?:prs|pull requests))\\b`),
  order(anyOf('post leave'), `${GAP} (?:on|to) (?:the )?(?:pr|pull request|github)\\b`),
  mention(
    anyOf('haz hacé faça faz fais faites fai mache erstelle сделай(?:те)?'),
    '(?: (?:un|um|o|el|einen))? (?:commit|коммит)',
  ),
  mention(anyOf('committe commitea закоммить(?:те)?'), END),
  mention(
    anyOf('cambios alterações mudanças modifications changements modifiche änderungen изменения'),
    `(?: \\S{1,12}){1,3} ${anyOf('rama branche? ramo ветк[еи]')}${NOT_GIVEN}`,
  ),
  {
    cue: /[\u3040-\ud7ff]/,
    rest: anyOf(
      '(?:分支|ブランチ|브랜치)[^\\n。.]{0,4}(?:改动|变更|變更|差分|変更|변경|diff) 未提交的 未コミットの',
      '提交(?:代码|代碼|更改|改动|修改) コミット(?:して(?![いあ])|する|せよ) 커밋(?:하[세라고]|해|한다)',
    ),
    mentions: true,
    wants,
  },
]

const CHECKS = anyOf('tests? suite build lint(?:er)? type-?check')
const PASSING = anyOf('pass(?:es|ing)? green succeed(?:s|ed)? passed')

const BUILDS: PhrasePattern[] = [
  mention(
    CHECKS,
    ` ${anyOf('must should ha(?:s|ve)_to needs?_to')}(?: ${anyOf('still all be stay remain')}){0,2} ${PASSING}\\b`,
  ),
  order(anyOf('get keep make'), `${GAP} ${CHECKS}(?: to)? ${PASSING}\\b`),
  mention(
    anyOf('check_(?:whether|if) see_(?:whether|if) true_(?:only_)?if'),
    `${GAP} (?:${CHECKS} ${PASSING}|compiles|builds)\\b`,
  ),
  order(anyOf('watch see confirm verify'), ' (?:that )?(?:it|they|them|the (?:new )?tests?) fails?\\b'),
  order(anyOf('reproduce try_to_reproduce'), `${GAP} (?:bug|crash|failure|error|issue|problem|locally)\\b`),
  order(
    anyOf('benchmark profile measure'),
    `${GAP} (?:coverage|latency|throughput|hot paths?|memory|(?:bundle|binary) size|before and after)\\b`,
  ),
  order(anyOf('lint typecheck type-check smoke-test smoke_test recompile'), ' (?:and|the|it)\\b'),
  order('deploy', `${GAP} to (?:staging|prod)`),
  order('install', ' (?:it|the (?:package|tool|cli)s?)\\b'),
  mention(
    anyOf('tests? testes pruebas тесты'),
    `(?: \\S{1,12})? ${anyOf('pas[ae]n pass[ae]m passent passino grün bestehen durchlaufen проход[ия]т')}${END}`,
  ),
  mention(
    anyOf('reproduz[ac]a? reproduis(?:ez)? reproduziere riproduci воспроизведи(?:те)?'),
    `${GAP} (?:bug|erro|fehler|ошибк|баг)`,
  ),
  {
    cue: /[\u3040-\ud7ff]/,
    rest: '(?:测试|測試|编译|构建)(?:必须|必須|全部|都){1,2}通[过過]|编译项目|[复復][现現][^\\n。]{0,4}(?:bug|问题)|ビルドして(?![いあ])|빌드(?:하[세라고]|해)',
    mentions: true,
    wants,
  },
]

const UNLISTED: PhrasePattern[] = [
  // Whatever is run, when the order goes on to what came of it.
  order(
    anyOf('run execute'),
    `(?: the following\\b| (?:the |all )?(?:checks|validator|generator|scanner)\\b| [\\w${HOLE}.-]{1,30}(?: [\\w${HOLE}./-]{1,30})?,? (?:and|then) (?:report|return|fix|capture|check|parse)\\b)`,
  ),
  mention(
    anyOf('use using with via call invoke'),
    ` (?:\`[a-z][a-z\\d-]{1,20} [a-z][\\w:-]{1,20}[ \`]|\`?(?:\\./(?:bin|scripts)/|[\\w./-]{1,80}\\.sh\\b)|[a-z][\\w-]{1,20} --?[a-z]{2})`,
  ),
]

/** Orders are worded in too many ways to list. Whoever speaks of these at all mostly wants them looked at or run. */
const SUBJECTS: PhrasePattern[] = [
  mention(anyOf('this current'), ` branch${NOT_GIVEN}`),
  mention('working', `[ -](?:tree|copy)${NOT_GIVEN}`),
  mention(anyOf('uncommitted unstaged'), ` (?:changes|work|files)${NOT_GIVEN}`),
  mention(anyOf('latest last recent'), ` commits?${NOT_GIVEN}(?! message)`),
  mention('commit', ` (?:history|log|range)${NOT_GIVEN}`),
  mention('branch', ` \\S{1,60} against `),
  mention('diff', ` (?:for|of) (?:the )?(?:pr|pull request|branch)${NOT_GIVEN}`),
  mention('failing', ' (?:tests?|builds?)\\b'),
  mention('tdd', END),
  mention(CHECKS, ` (?:is|are|stays?|remains?) (?:still )?(?:green|clean)\\b`),
  mention('make', ' (?:it|them) (?:pass|compile|green)\\b'),
  mention(
    anyOf('with using via'),
    ` (?:(?:${PROGRAMS}|playwright)(?![\\w-]|\\.\\w)(?<!node|java|ruby|php|python3?|tsx)|the (?:\\S{1,12} )?test suite)`,
  ),
  mention('actually', ' (?:run|execute|build)\\b'),
  order(anyOf('run execute'), ' (?:the|your|this) (?:code|program|examples?|repro)\\b'),
  order('spin', ' up the '),
  order(
    anyOf('compila compilez kompiliere собери(?:те)?'),
    ' (?:\\S{1,3} )?(?:proyecto|projeto|projet|progetto|projekt|проект)',
  ),
  { cue: /[用通]/, rest: `用 ?${PROGRAMS}\\b|(?:テスト|ビルド)[がを]通[るすし]`, mentions: true, wants },
]

export const IMPLIED = [...HISTORY, ...BUILDS, ...UNLISTED, ...SUBJECTS]

/** The name of a schema's field that only a command can fill. */
export const COMMAND_NAME =
  /^(?:exit_?code|commit_?(?:sha|hash)|(?:tests?|build|lint|typecheck)_?(?:pass(?:ed|es|ing)?|ok|green|output))$/i

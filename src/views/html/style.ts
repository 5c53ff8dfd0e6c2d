import { html } from './markup.js'

export const STYLE = html`
:root {
  color-scheme: light dark;
  --page: #f7f7f5; --card: #fff; --text: #1d2126; --faint: #5d6670; --line: #dfe1e3; --code: #f1f2f3;
  --done: #1a7f4b; --reused: #2f62d1; --failed: #c5302c; --open: #946200;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #131619; --card: #1b1f23; --text: #e4e7ea; --faint: #9aa3ad; --line: #31373d; --code: #24292e;
    --done: #4cc38a; --reused: #7ea6ff; --failed: #ff7b72; --open: #e3b341;
  }
}
* { box-sizing: border-box; }
body {
  max-width: 76rem; margin: 0 auto; padding: 1.5rem 1rem 4rem; overflow-wrap: anywhere;
  background: var(--page); color: var(--text); font: 15px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
}
h1 { margin: 0; font-size: 1.7rem; }
h2 { margin: 2rem 0 .6rem; font-size: 1.15rem; }
h3 { margin: .8rem 0 .25rem; font-size: .85rem; }
p { margin: .3rem 0; }
a { color: inherit; }
summary { cursor: pointer; }
pre {
  max-height: 24rem; margin: .25rem 0; padding: .6rem .75rem; overflow: auto; white-space: pre-wrap; tab-size: 4;
  border-radius: 6px; background: var(--code); font: 13px/1.45 ui-monospace, monospace;
}
.faint, dt, th { color: var(--faint); font-weight: 400; }
.done, .completed { --status: var(--done); }
.reused { --status: var(--reused); }
.failed, .refused { --status: var(--failed); }
.running, .queued, .unfinished, .stopped { --status: var(--open); }
.waiting { --status: var(--faint); }
.word { color: var(--status); }
.badge {
  padding: .1rem .6rem; border: 1px solid; border-radius: 1rem; color: var(--status);
  font-size: .9rem; vertical-align: middle; white-space: nowrap;
}
.card { margin: .5rem 0; padding: .6rem .9rem; border: 1px solid var(--line); border-radius: 8px; background: var(--card); }
.notice { border-left: 4px solid var(--status); }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(6.5rem, 1fr)); gap: .5rem; margin: 1rem 0; }
.figures .card, dd { margin: 0; }
.figures dd { font-size: 1.3rem; font-weight: 600; white-space: nowrap; }
.facts { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1rem; }
.audit { max-height: none; white-space: pre; }
.table { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: .3rem 0 .3rem 1rem; text-align: right; white-space: nowrap; }
td { border-top: 1px solid var(--line); }
th:first-child, td:first-child { min-width: 7rem; padding-left: 0; text-align: left; white-space: normal; }
ul.card { max-height: 24rem; padding-left: 2rem; overflow: auto; }
.legend span { margin-right: 1rem; white-space: nowrap; }
.legend span::before {
  content: ""; display: inline-block; width: .9rem; height: .6rem; margin-right: .35rem; background: var(--status);
}
.legend .waiting::before { height: 2px; vertical-align: middle; }
.row { display: grid; grid-template-columns: minmax(0, 19rem) minmax(0, 1fr) 11rem; gap: 0 1rem; align-items: center; }
.row > :first-child { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.row > :last-child { color: var(--faint); font-size: .85rem; text-align: right; white-space: nowrap; }
.phase > summary { padding: .2rem 0; font-weight: 600; }
.phase > summary > :first-child::before { content: "▸ "; color: var(--faint); }
.phase[open] > summary > :first-child::before { content: "▾ "; }
.phase > summary > :last-child { font-weight: 400; }
.agent > summary { padding: .1rem 0; font-size: .9rem; }
.agent > summary:hover, .agent[open] > summary { background: var(--code); }
.agent > div { margin: .3rem 0 .8rem; padding-left: .8rem; border-left: 3px solid var(--status); font-size: .9rem; scroll-margin-top: 4rem; }
.axis { display: flex; justify-content: space-between; color: var(--faint); font-size: .8rem; }
.ruler { padding: 0 calc(.9rem + 1px); }
svg { display: block; width: 100%; height: 14px; overflow: visible; }
rect { fill: var(--status); stroke: var(--status); stroke-width: 1.5; }
rect.waiting { stroke: none; opacity: .5; }
@media (max-width: 44rem) {
  .row { grid-template-columns: minmax(0, 1fr) auto; }
  .row > :nth-child(2) { grid-column: 1 / -1; grid-row: 2; }
  .agent > summary { padding: .25rem 0; }
  .phase > summary small { display: block; }
  .figures .card { padding: .5rem .6rem; }
  .figures dd { font-size: 1.1rem; }
  pre { font-size: 12px; }
}
`

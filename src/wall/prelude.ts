// What bash reads before each command: two things that git needs in order to work as it does outside. They run inside
// the wall, so they guard nothing, and what they change is judged like the rest.

// An overlay cannot rename a folder that lies in a lower layer. `mv` then copies, but `git mv` gives up.
const MOVE = `_cordon_mv() {
  local name
  for name in "\${@:2:$#-2}"; do
    name=\${name%/}
    [ -d "$name" ] && [ ! -L "$name" ] && mv -T -- "$name" "$name.$$" && mv -T -- "$name.$$" "$name"
  done
  command git "$@"
}`

// A stash leaves the user's edit of a guarded file in place, and git would then refuse to apply that stash over it. So
// each file that already is as the stash has it steps aside, and comes back if git fails all the same.
const UNSTASH = `_cordon_unstash() (
  set +eu
  stash=refs/stash
  for word in "\${@:3}"; do
    case $word in -*) ;; *[!0-9]*) stash=$word ;; *) stash="stash@{$word}" ;; esac
  done
  top=$(command git rev-parse --show-toplevel) && aside=$(mktemp -d) || return
  (
    cd "$top" || exit
    { command git diff-tree -r -z "$stash^" "$stash"; command git diff-tree -r -z --root --no-commit-id "$stash^3"; } |
      while read -rd '' _ _ _ id _ && IFS= read -rd '' name; do
        [ "$(command git hash-object -- "$name")" = "$id" ] &&
          cp -a --parents -- "$name" "$aside" && rm -- "$name" && command git checkout-index -uq -- "$name"
      done
  ) 2>/dev/null
  command git "$@"
  status=$?
  [ $status = 0 ] || (cd "$aside" && find . ! -type d -exec cp -a --parents -t "$top" {} +)
  rm -rf "$aside"
  return $status
)`

export const PRELUDE = `${MOVE}
${UNSTASH}
git() {
  case "\${1-} \${2-}" in
    'mv '*) _cordon_mv "$@" ;;
    'stash pop' | 'stash apply') _cordon_unstash "$@" ;;
    *) command git "$@" ;;
  esac
}`

#!/bin/sh
# check-switch GIT ARGUMENT...: fails if this git command would have to change a read-only file of
# the work tree. Git itself would change all the other files, and leave that one looking modified.
#
# The list has the work tree's path on its first line, and then the read-only paths in it.
list=/run/copilot_here/git/read-only
git=$1
shift
while :; do
  case ${1-} in
    -C) { [ $# -gt 1 ] && cd "${2:-.}" 2>/dev/null && shift; } || exit 0 ;;
    -c) { [ $# -gt 1 ] && shift; } || exit 0 ;;
    -P | -p | --no-* | --paginate) ;;
    -* | '') exit 0 ;;
    *) break ;;
  esac
  shift
done
command=$1
shift
case $command in
  checkout | switch | merge | rebase | reset | pull | cherry-pick) ;;
  add | branch | commit | config | diff | log | ls-files | rev-parse | show | status) exit 0 ;;
  *)
    set -f
    # shellcheck disable=SC2046 # an alias is several words
    set -- $("$git" config --get -- "alias.$command" 2>/dev/null || echo none) "$@"
    command=${1-}
    [ $# = 0 ] || shift
    ;;
esac
case $command in
  checkout | switch | merge | rebase | pull | cherry-pick) ;;
  reset) case " $* " in *" --hard "* | *" --keep "* | *" --merge "*) ;; *) exit 0 ;; esac ;;
  *) exit 0 ;;
esac

target='' second=''
while [ $# -gt 0 ]; do
  case $command:$1 in
    *:--abort | *:--continue | *:--skip | *:--quit | *:--help | *:-h | checkout:-p) exit 0 ;;
    *:--) [ $# = 1 ] || exit 0 ;;
    *:-) target='@{-1}' ;;
    checkout:-[bB] | checkout:-q[bB] | switch:-[cC] | switch:-q[cC] | *:--create | *:--orphan | \
      merge:-[mFsX] | rebase:-[sXx] | pull:-[sX] | cherry-pick:-[mX]) [ $# = 1 ] || shift ;;
    *:-*) ;;
    *) if [ -z "$target" ]; then target=$1; else second=$1; fi ;;
  esac
  shift
done
case $command in
  checkout) [ -z "$second" ] || exit 0 ;; # the second word is a path
  # What the pull will fetch is not known yet, so this goes by the last fetch.
  pull) if [ -n "$second" ]; then target=$target/$second; else target='@{upstream}'; fi ;;
  merge | rebase) target=${target:-'@{upstream}'} ;;
esac
[ -n "$target" ] || exit 0

IFS= read -r top <"$list"
[ "$("$git" rev-parse --show-toplevel 2>/dev/null)" = "$top" ] || exit 0
commit=$("$git" rev-parse --quiet --verify "$target^{commit}" 2>/dev/null) ||
  commit=$("$git" for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$target")
[ -n "$commit" ] || exit 0
case $command in
  merge | pull) range=HEAD...$commit ;;
  cherry-pick) range=$commit^..$commit ;;
  rebase) "$git" merge-base --is-ancestor "$commit" HEAD && exit 0 || range=HEAD..$commit ;;
  *) range=HEAD..$commit ;;
esac
{
  read -r _
  while IFS= read -r path; do set -- "$@" ":(top,literal)$path"; done
} <"$list"
changed=$("$git" diff --name-only --no-renames --no-relative "$range" -- "$@" 2>/dev/null)
[ -n "$changed" ] || exit 0
cat >&2 <<MESSAGE
copilot_here: git $command was not run, since it would change files that are read-only in the sandbox:
$changed
They are protected because programs on the host run or obey them. Run this command on the host, or start with --branch.
MESSAGE
exit 1

#!/bin/sh
# collect.sh BRANCH SETTLED SHARE: runs in a side sandbox, in a private clone that is read-only.
#
# Prints one line: the commit to deliver, and a word for each kind of work that only the clone
# holds, then branch=NAME and pushed=COMMIT for that commit's branch and its upstream.
# Unless that commit is SETTLED, a pack follows, without what SHARE/shared lists.
set -eu
branch=$1 settled=$2 share=$3
export GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"

git() {
  command git -c core.fsmonitor= -c core.hooksPath=/dev/null -c 'safe.directory=*' \
    -c lfs.storage=/tmp/lfs "$@"
}

# except LIST COMMAND...: runs the command with the list's commits, each negated, as its input.
except() {
  list=$1
  shift
  sed 's/^/^/' "$share/$list" | "$@"
}

# Prints a commit that these revisions reach and the project never had, if there is one.
first_new() {
  except known git rev-list -1 --ignore-missing --stdin "$@"
}

# Prints something if a repository in the folder has commits or stashes that its remotes lack.
unpushed() {
  # shellcheck disable=SC2016 # expanded by the inner shell
  find "$1" -type d -name objects -prune -exec sh -c \
    'GIT_DIR=${0%/*} git rev-list -1 HEAD --branches --glob="refs/stash*" --not --remotes || echo unknown' {} \;
}

# Reads the paths of submodules. Git's status passes over the history of one that has its own .git
# folder, and over the files in one that was never fetched.
look_in_submodules() {
  while IFS= read -r path && [ -n "$path" ]; do
    if [ -d "./$path/.git" ]; then
      [ -z "$(unpushed "./$path/.git")" ] || echo modules
    elif [ -d "$path" ] && [ ! -e "$path/.git" ]; then
      [ -z "$(ls -A "./$path")" ] || echo edits
    fi
  done
}

# is_raw FILTER BLOB: whether a filter whose output we know was skipped for this file.
is_raw() {
  case $1 in
    lfs) git config filter.lfs.clean >/dev/null && start=version.https: || return 1 ;;
    git-crypt*) start=.GITCRYPT ;;
    crypt | crypt-*) git config "filter.$1.clean" >/dev/null && start=U2FsdGVk || return 1 ;;
    *) return 1 ;;
  esac
  found=$(git cat-file blob "$2" | head -c ${#start} | tr '\0\n ' '...')
  [ -n "$found" ] && [ "$found" != "$start" ]
}

# Prints the files in new commits that did not go through their filter.
list_raw_files() (
  export GIT_INDEX_FILE=/tmp/index
  for commit in $(except known git rev-list --ignore-missing --stdin "$tip" --not --remotes); do
    git read-tree "$commit"
    git diff-tree -r -c -z --root --no-commit-id --name-only --diff-filter=d "$commit" |
      git check-attr --cached --stdin -z filter | tr '\0\n' '\n?' |
      while IFS= read -r path && read -r _ && read -r filter; do
        [ "$filter" != unspecified ] || continue
        # shellcheck disable=SC2046 # the mode and the ID
        set -- $(git --literal-pathspecs ls-files --stage -- "$path" | cut -d ' ' -f 1,2)
        case ${1-} in 100*) ! is_raw "$filter" "$2" || echo "$path in $(echo "$commit" | cut -c 1-12)" ;; esac
      done
  done
)

# The branch, unless new work went on from it under another name or none.
git rev-parse --git-dir >/dev/null
head=$(git rev-parse --quiet --verify 'HEAD^{commit}' || true)
tip=$(git rev-parse --quiet --verify "refs/heads/$branch^{commit}" || echo "${head:-$settled}")
if [ -n "$head" ] && [ "$head" != "$tip" ] && git merge-base --is-ancestor "$tip" "$head" &&
  [ -n "$(first_new "$head")" ]; then
  tip=$head
fi
name=$branch
if [ "$tip" = "$head" ] && [ "$tip" != "$(git rev-parse --quiet --verify "refs/heads/$branch")" ]; then
  name=$(git symbolic-ref --quiet --short HEAD | cut -c 1-200)
fi
pushed=$(git rev-parse --quiet --verify "$name@{upstream}" 2>/dev/null || true)

if [ "$tip" != "$settled" ] && { [ -s .git/info/attributes ] || [ -s "$share/git/attributes" ] ||
  git grep -q filter= "$tip" -- .gitattributes '*/.gitattributes' 2>/dev/null; }; then
  raw=$(list_raw_files | head -n 5)
  if [ -n "$raw" ]; then
    printf '%s\n' "these files were committed without their filter, such as Git LFS or git-crypt; rewrite those commits where the filter runs:" "$raw" >&2
    exit 1
  fi
fi

# Each answer is assigned before it is tested, so that a failure is never taken for "no work".
# If a filter cannot run, git looks again without the user's settings. That filter's files may then
# seem changed, which errs on the side of keeping the clone.
status() { git status --porcelain --untracked-files=normal --ignore-submodules=none 2>/dev/null; }
edits=$(status || (export HOME=/nonexistent GIT_CONFIG_NOSYSTEM=1 && status) || echo unknown)
index=$(git -c core.quotePath=false ls-files -v)
# A file outside a sparse checkout is marked too, and is no work unless it exists.
unwatched=$(printf '%s\n' "$index" | sed -n '/^[a-zS]/p' | while IFS= read -r entry; do
  [ "${entry%% *}" = S ] && [ ! -e "${entry#S }" ] || echo "$entry"
done)
stashes=$(git for-each-ref refs/stash)
commits=$(first_new --exclude='refs/remotes/*' --exclude=refs/stash --all --not "$tip" --remotes=origin)
modules=
if [ -d .git/modules ]; then
  modules=$(unpushed .git/modules)
fi
links=$(git ls-files -z --stage | tr '\0' '\n' | sed -n 's/^160000 [0-9a-f]* [0-3].//p')
inner=$(printf '%s\n' "$links" | look_in_submodules | sort -u | tr '\n' ' ')
worktrees=$(git worktree list --porcelain)
others=$(printf '%s\n' "$worktrees" | sed -n '2,$ { /^worktree /p; }')
rebase=
if [ -e .git/rebase-merge ] || [ -e .git/rebase-apply ]; then
  rebase=yes
fi
edits=$edits$unwatched
echo "$tip ${edits:+edits} ${stashes:+stashes} ${commits:+commits} ${modules:+modules}" \
  "${others:+worktrees} ${rebase:+rebase} $inner branch=$name pushed=$pushed"

if [ "$tip" != "$settled" ]; then
  shared=$(git rev-list --no-walk --ignore-missing --stdin <"$share/shared")
  # shellcheck disable=SC2086 # one commit a line
  printf '%s\n' "$tip" --not $shared | git pack-objects --quiet --revs --stdout --delta-base-offset
fi

#!/bin/sh
# collect.sh BRANCH SETTLED SHARE: runs in a side sandbox, in a private clone that is read-only.
#
# Prints one line: the commit to deliver, and a word for each kind of work that only the clone
# holds. Unless that commit is SETTLED, a pack follows, without what SHARE/shared lists.
set -eu
branch=$1 settled=$2 share=$3
export GIT_OPTIONAL_LOCKS=0 GIT_NO_REPLACE_OBJECTS=1 GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"

git() {
  command git -c core.fsmonitor= -c core.hooksPath=/dev/null -c 'safe.directory=*' "$@"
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

# The branch, unless new work went on from it under another name or none.
git rev-parse --git-dir >/dev/null
head=$(git rev-parse --quiet --verify 'HEAD^{commit}' || true)
tip=$(git rev-parse --quiet --verify "refs/heads/$branch^{commit}" || echo "${head:-$settled}")
if [ -n "$head" ] && [ "$head" != "$tip" ] && git merge-base --is-ancestor "$tip" "$head" &&
  [ -n "$(first_new "$head")" ]; then
  tip=$head
fi

# Each answer is assigned before it is tested, so that a failure is never taken for "no work".
edits=$(git status --porcelain --untracked-files=normal --ignore-submodules=none)
index=$(git ls-files -v)
unwatched=$(printf '%s\n' "$index" | sed -n '/^[a-zS]/p')
stashes=$(git for-each-ref refs/stash)
commits=$(first_new --exclude='refs/remotes/*' --exclude=refs/stash --all --not "$tip" --remotes=origin)
modules=
if [ -d .git/modules ]; then
  modules=$(unpushed .git/modules)
fi
links=$(git ls-files -z --stage | tr '\0' '\n' | sed -n 's/^160000 [0-9a-f]* [0-3].//p')
inner=$(printf '%s\n' "$links" | look_in_submodules | sort -u | tr '\n' ' ')
lfs=
if [ -d .git/lfs/objects ]; then
  lfs=$(find .git/lfs/objects -type f)
fi
worktrees=$(git worktree list --porcelain)
others=$(printf '%s\n' "$worktrees" | sed -n '2,$ { /^worktree /p; }')
rebase=
if [ -e .git/rebase-merge ] || [ -e .git/rebase-apply ]; then
  rebase=yes
fi
edits=$edits$unwatched
echo "$tip ${edits:+edits} ${stashes:+stashes} ${commits:+commits} ${modules:+modules}" \
  "${others:+worktrees} ${rebase:+rebase} ${lfs:+lfs} $inner"

if [ "$tip" != "$settled" ]; then
  shared=$(git rev-list --no-walk --ignore-missing --stdin <"$share/shared")
  # shellcheck disable=SC2086 # one commit a line
  printf '%s\n' "$tip" --not $shared | git pack-objects --quiet --revs --stdout --delta-base-offset
fi

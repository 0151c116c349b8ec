#!/bin/sh
# catch-up.sh BRANCH COMMIT: runs in a side sandbox, in a private clone, with a pack as its input.
#
# Makes the project's commit available as host/BRANCH, and fast-forwards the branch to it. Git
# refuses if that would touch uncommitted work.
set -eu
branch=$1 commit=$2
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"

git() {
  command git -c core.fsmonitor= -c core.hooksPath=/dev/null -c 'safe.directory=*' "$@"
}

git index-pack --stdin
git update-ref "refs/remotes/host/$branch" "$commit"
if [ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$branch" ] &&
  git -c merge.autoStash=false -c lfs.skipDownloadErrors=true \
    merge --quiet --ff-only --no-overwrite-ignore "$commit" 2>/dev/null; then
  exit 0
fi
echo "it has work of its own; merge host/$branch in the sandbox to get them" >&2
exit 1

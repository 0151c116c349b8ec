#!/bin/sh
# smudge.sh: runs in a side sandbox, in a new clone. Its input lists the files that have a filter, each
# with a final NUL. The host checked them out as they are stored, since it runs no filter.
#
# Checks them out again through their filters. If that fails, it puts them back and exits with 3.
set -eu
export GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD"
list=$(mktemp)
cat >"$list"

git() {
  command git -c core.fsmonitor= -c core.hooksPath=/dev/null -c 'safe.directory=*' "$@"
}

check_out() {
  xargs -0 rm -f -- <"$list"
  # There is no network here. What the project has not fetched stays a pointer.
  git -c lfs.skipDownloadErrors=true -c lfs.transfer.maxRetries=1 \
    checkout-index --index --force -z --stdin <"$list"
}

git rev-parse --git-dir >/dev/null
check_out && exit 0
export HOME=/nonexistent GIT_CONFIG_NOSYSTEM=1
check_out
# Git would pass a file that is as new as the index through the filter, even for `git status`.
xargs -0 touch -c -h -t 200001010000 -- <"$list"
git update-index -q --refresh || true
exit 3

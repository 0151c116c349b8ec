# shellcheck shell=bash
# A current git, which knows reftable and relative worktrees, and both generations of husky.
conda_packages git
npm_packages husky8@npm:husky@8 husky@9

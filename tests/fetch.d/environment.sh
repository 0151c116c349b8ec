# shellcheck shell=bash
# Package managers whose stores and caches meet the sandbox's mounts.
npm_packages pnpm@10 is-number@7.0.0
conda_packages uv

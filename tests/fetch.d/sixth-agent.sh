# shellcheck shell=bash
# An agent that no profile ships for: the example in docs/agents.md.
npm_packages @qwen-code/qwen-code@0.10.1

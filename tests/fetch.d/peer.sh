# shellcheck shell=bash
# The sandbox that the start-up benchmark runs beside.
npm_packages @anthropic-ai/sandbox-runtime@0.0.84

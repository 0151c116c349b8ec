# shellcheck shell=bash
# The real agent CLIs, at the versions that the tests were written against.
npm_packages @github/copilot@1.0.102 @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 \
  @google/gemini-cli@0.72.0 opencode-ai@1.19.5

# shellcheck shell=bash
# Completion for bash. The program lists the words, so they follow its version and its plugins.
_copilot_here() {
  local word
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    [[ $word == "$2"* ]] && COMPREPLY+=("$word")
  done < <(command copilot_here "--complete-after=$3" 2>/dev/null)
  return 0
}
complete -o default -F _copilot_here copilot_here copilot_yolo

#compdef copilot_here copilot_yolo
# Completion for zsh. The program lists the words, so they follow its version and its plugins.
_copilot_here() {
  local -a choices
  choices=(${(f)"$(command copilot_here "--complete-after=${words[CURRENT-1]}" 2>/dev/null)"})
  choices=("${(@)choices//:/\\:}")
  choices=("${(@)choices/$'\t'/:}")
  _describe copilot_here choices || _files
}

if [[ ${funcstack[1]} == _copilot_here ]]; then
  _copilot_here "$@"
else
  (( ${+functions[compdef]} )) || { autoload -Uz compinit && compinit -i; }
  compdef _copilot_here copilot_here copilot_yolo
fi

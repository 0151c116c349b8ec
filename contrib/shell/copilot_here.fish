# Completion for fish. The program lists the words, so they follow its version and its plugins.
function __copilot_here_words
    command copilot_here --complete-after=(commandline -opc)[-1] 2>/dev/null
end

for program in copilot_here copilot_yolo
    complete --command $program --arguments '(__copilot_here_words)'
end

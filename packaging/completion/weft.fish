# weft offers what could come next, from its own definitions. If that is nothing, files are offered.

function __weft_offers
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l current (commandline --current-token --cut-at-cursor)
    set -l program (string replace --regex '^~' $HOME -- $words[1])
    $program --complete $words[2..-1] "$current" 2>/dev/null
end

complete -c weft --no-files --condition '__weft_offers | string length -q' -a '(__weft_offers)'

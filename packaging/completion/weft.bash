# weft offers what could come next, from its own definitions. If that is nothing, files are offered.
# shellcheck shell=bash

_weft() {
  local word words=()
  # bash makes three words of --flag=value.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
    [[ $word == = ]] || words+=("$word")
  done
  [[ $word != = ]] || words+=("")
  mapfile -t COMPREPLY < <("${1/#\~/$HOME}" --complete "${words[@]}" 2>/dev/null | cut -f 1)
}

complete -o default -F _weft weft

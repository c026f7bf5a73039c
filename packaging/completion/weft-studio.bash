# The flags are read from --help, and the examples from weft.
# shellcheck shell=bash

_weft_studio() {
  local offers=
  if [[ $3 == --example ]]; then
    offers=$(weft --complete example "" 2>/dev/null)
  elif [[ $2 == -* ]]; then
    offers=$("${1/#\~/$HOME}" --help 2>/dev/null | grep -Eo -- '--[a-z-]+')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offers" -- "$2")
}

complete -o default -F _weft_studio weft-studio

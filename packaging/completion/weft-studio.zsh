#compdef weft-studio
# The flags are read from --help, and the examples from weft.

if [[ $words[CURRENT-1] == --example ]]; then
  compadd -- ${(f)"$(weft --complete example '' 2>/dev/null)"}
elif [[ $PREFIX == -* ]]; then
  compadd -- ${(f)"$(${~${(Q)words[1]}} --help 2>/dev/null | grep -Eo -- '--[a-z-]+')"}
else
  _files
fi

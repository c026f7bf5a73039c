#compdef weft
# weft offers what could come next, from its own definitions. If that is nothing, files are offered.

local -a offers
offers=(${(f)"$(${~${(Q)words[1]}} --complete "${(@Q)words[2,CURRENT]}" 2>/dev/null)"})
if (( $#offers )); then
  offers=("${(@)offers/$'\t'/:}")
  _describe weft offers
else
  compset -P '--*='
  _files
fi

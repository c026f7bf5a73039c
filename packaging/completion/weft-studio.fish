# The flags are read from --help, and the examples from weft.

for flag in (weft-studio --help 2>/dev/null | string match --regex --groups-only -- '--([a-z-]+)')
    complete -c weft-studio -l $flag
end
complete -c weft-studio -l example --exclusive -a '(weft --complete example "")'

# weft_unoptimised(<program>) spares the optimiser a program whose own code takes little time.

function(weft_unoptimised program)
  target_compile_options(${program} PRIVATE -O0)
  # The linker keeps the first copy that it meets of each inline function. Were the core not first,
  # its strings and its JSON parser would run the program's unoptimised ones.
  target_link_libraries(${program} PRIVATE weft_core)
  target_link_options(${program} PRIVATE
    LINKER:--whole-archive,$<TARGET_FILE:weft_core>,--no-whole-archive)
endfunction()

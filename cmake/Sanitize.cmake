# The builds behind `packaging/test --asan`, `--tsan` and `--fuzz`. They need clang.

set(WEFT_SANITIZE "" CACHE STRING "Empty, `address` (with undefined behaviour) or `thread`")
if(NOT WEFT_SANITIZE)
  return()
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -fno-omit-frame-pointer")

add_library(sanitizer_defaults OBJECT ${PROJECT_SOURCE_DIR}/tests/support/sanitizer_defaults.cpp)
target_compile_definitions(sanitizer_defaults PRIVATE WEFT_REPORTS="${PROJECT_BINARY_DIR}/reports")
link_libraries($<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:sanitizer_defaults>)

if(WEFT_SANITIZE STREQUAL address)
  # A flag for each, since $<HOST_LINK> splits its argument at commas.
  set(sanitizers -fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
  # The counters guide libFuzzer. Its other probes would slow the suites, which share this build.
  add_compile_options(-fsanitize-coverage=inline-8bit-counters,pc-table)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
else()
  set(sanitizers -fsanitize=${WEFT_SANITIZE})
  target_sources(sanitizer_defaults PRIVATE ${PROJECT_SOURCE_DIR}/tests/support/tsan_clone.cpp)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitizers}>")
add_link_options("$<HOST_LINK:${sanitizers}>")

find_package(ZLIB REQUIRED)

# Objects, since nothing names the formats: each lists itself.
add_library(reader_formats OBJECT format.cpp trial.cpp)
# The studio's one parser needs none of its widgets.
target_sources(reader_formats PRIVATE ${PROJECT_SOURCE_DIR}/app/studio/document/json_outline.cpp)
weft_sources(reader_formats formats)
target_compile_options(reader_formats PRIVATE -O0)
target_compile_definitions(reader_formats PUBLIC WEFT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(reader_formats PUBLIC weft_analysis weft_data weft_hub weft_inference
  weft_interchange weft_launch weft_profile weft_remote weft_report Qt6::Core ZLIB::ZLIB)
target_compile_definitions(reader_formats PRIVATE QT_NO_KEYWORDS)
weft_unite(reader_formats)

weft_test(readers_test LIBRARIES reader_formats)
target_compile_definitions(readers_test PRIVATE WEFT_FINDINGS="${CMAKE_CURRENT_SOURCE_DIR}/findings")

add_executable(readers_bench readers_bench.cpp)
target_link_libraries(readers_bench PRIVATE reader_formats)
weft_unoptimised(readers_bench)

# Every build compiles it, and the one with coverage counters can link it.
add_library(readers_fuzz_target OBJECT readers_fuzzer.cpp)
target_link_libraries(readers_fuzz_target PUBLIC reader_formats)
if(WEFT_SANITIZE STREQUAL address)
  add_executable(readers_fuzzer)
  target_link_libraries(readers_fuzzer PRIVATE readers_fuzz_target reader_formats)
  target_link_options(readers_fuzzer PRIVATE -fsanitize=fuzzer)
endif()

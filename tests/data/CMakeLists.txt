add_library(weft_data_samples STATIC samples.cpp)
target_compile_options(weft_data_samples PRIVATE -O0)
target_link_libraries(weft_data_samples
  PUBLIC weft_data weft_test_support PRIVATE PkgConfig::DataLibraries)

weft_test(tokenizer_test LIBRARIES weft_data_samples)
weft_test(feed_test LIBRARIES weft_data_samples)
weft_test(data_files_test LIBRARIES weft_data_samples)
weft_test(data_run_test LIBRARIES weft_data_samples weft_op_harness weft_cpu_kernels)
add_dependencies(data_run_test weft rank_probe)
target_compile_definitions(data_run_test PRIVATE WEFT_RANK_PROBE="$<TARGET_FILE:rank_probe>")

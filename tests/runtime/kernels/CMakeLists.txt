add_library(weft_op_harness STATIC cases.cpp placed_case.cpp reference.cpp)
target_link_libraries(weft_op_harness PUBLIC weft_cpu_kernels PkgConfig::Highway)
# Unoptimised, its loops over elements would take most of the suite's time.
target_compile_options(weft_op_harness PRIVATE -O1)

weft_test(cpu_kernels_test LIBRARIES weft_op_harness)
weft_test(mixed_precision_test LIBRARIES weft_op_harness)
weft_test(half_test LIBRARIES weft_core)

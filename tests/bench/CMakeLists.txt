# Run by hand. It is not a test: its figures depend on the machine and on what else is running.
add_executable(cpu_kernels_bench cpu_kernels_bench.cpp)
target_link_libraries(cpu_kernels_bench PRIVATE weft_cpu_kernels)

# Run by hand. It is not a test: its figures depend on the machine and on what else is running.
add_executable(cpu_kernels_bench cpu_kernels_bench.cpp)
target_link_libraries(cpu_kernels_bench PRIVATE weft_cpu_kernels)
add_executable(attention_bench attention_bench.cpp)
target_link_libraries(attention_bench PRIVATE weft_cpu_kernels)

# tests/pytorch/schedule_benchmark.py runs this one.
add_executable(schedule_bench schedule_bench.cpp)
target_link_libraries(schedule_bench PRIVATE weft_core)

add_executable(search_bench search_bench.cpp)
target_link_libraries(search_bench PRIVATE weft_search)

# beside_pytorch/benchmark.py runs this one.
add_executable(fma_peak fma_peak.cpp)
target_link_libraries(fma_peak PRIVATE weft_cpu_kernels weft_highway)

find_package(PkgConfig REQUIRED)
pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
add_executable(matmul_bench matmul_bench.cpp)
target_link_libraries(matmul_bench PRIVATE weft_cpu_kernels PkgConfig::OpenBLAS)

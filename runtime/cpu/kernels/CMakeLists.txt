find_package(PkgConfig REQUIRED)
pkg_check_modules(Highway REQUIRED IMPORTED_TARGET GLOBAL libhwy)

add_library(weft_cpu_kernels STATIC)
weft_sources(weft_cpu_kernels)
target_link_libraries(weft_cpu_kernels
  PUBLIC weft_core
  PRIVATE weft_highway Threads::Threads)

# Leaves AVX3, AVX2, NEON and the portable fallback. Each target costs compile time, and the
# kernels size their register tiles at compile time, which rules out the scalable ones.
set(unused_targets HWY_SSSE3 HWY_SSE4 HWY_SVE HWY_SVE2 HWY_SVE_256 HWY_SVE2_128 HWY_RVV)
list(JOIN unused_targets "|" unused_targets)
add_library(weft_highway INTERFACE)
target_link_libraries(weft_highway INTERFACE PkgConfig::Highway)
target_compile_definitions(weft_highway INTERFACE "HWY_DISABLED_TARGETS=(${unused_targets})")

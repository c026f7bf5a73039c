weft_test(cpu_kernels_test
  SOURCES cases.cpp placed_case.cpp reference.cpp
  LIBRARIES weft_cpu_kernels PkgConfig::Highway)

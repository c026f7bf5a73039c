add_subdirectory(kernels)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)
weft_probe(rank_probe)

foreach(suite asynchrony experts feature_pairs gradient launch memory precision training)
  weft_test(${suite}_test LIBRARIES weft_test_support)
  add_dependencies(${suite}_test weft rank_probe)
  target_compile_definitions(${suite}_test PRIVATE WEFT_RANK_PROBE="$<TARGET_FILE:rank_probe>")
endforeach()

add_subdirectory(../faults ${CMAKE_CURRENT_BINARY_DIR}/../faults)

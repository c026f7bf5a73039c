add_subdirectory(cpu/kernels)
add_subdirectory(selftest)
if(WEFT_HAS_CUDA)
  add_subdirectory(cuda)
endif()

add_library(weft_gpu STATIC)
weft_sources(weft_gpu gpu)
target_link_libraries(weft_gpu PUBLIC weft_core PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(data)
add_subdirectory(hub)
add_subdirectory(launch)
add_subdirectory(remote)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(weft-rank executor.cpp rank_status.cpp)
weft_sources(weft-rank checkpoint cpu mpi preference rank telemetry watch EXCEPT cpu/kernels)
target_link_libraries(weft-rank PRIVATE
  weft_cpu_kernels weft_data weft_gpu weft_lab MPI::MPI_CXX Threads::Threads)
add_subdirectory(inference)
weft_unite(weft_gpu weft-rank)

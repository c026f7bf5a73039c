# Host code is compiled once. The tests link it to doubles of NVIDIA's libraries, with the kernels
# compiled a second time, for the host.
add_library(weft_cuda_host OBJECT)
weft_sources(weft_cuda_host EXCEPT attention/cudnn_graph.cpp)
target_link_libraries(weft_cuda_host PUBLIC weft_core weft_cuda_headers)
# A module leaves no symbol undefined, except a sanitizer's, which the program has.
if(NOT WEFT_SANITIZE)
  target_link_options(weft_cuda_host INTERFACE LINKER:-z,defs)
endif()

add_library(weft_cuda_kernels OBJECT)
weft_sources(weft_cuda_kernels EXTENSION cu)
weft_unite_kernels(weft_cuda_kernels)
target_link_libraries(weft_cuda_kernels PRIVATE weft_core)
target_compile_options(weft_cuda_kernels PRIVATE --expt-relaxed-constexpr
  $<$<BOOL:${WEFT_WARNINGS_AS_ERRORS}>:--Werror=all-warnings>)

add_subdirectory(attention)

add_library(weft-cuda MODULE)
set_target_properties(weft-cuda PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(weft-cuda PRIVATE weft_cuda_host weft_cuda_kernels
  CUDA::cudart CUDA::cublasLt ${CUDNN_LIBRARY} ${NCCL_LIBRARY})
weft_unite(weft_cuda_host)

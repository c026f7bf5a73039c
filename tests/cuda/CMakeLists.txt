add_subdirectory(doubles)
add_subdirectory(emulator)

# The CUDA module as it runs without a GPU: the same objects and the same kernel sources.
get_target_property(kernel_sources weft_cuda_kernels SOURCES)
list(TRANSFORM kernel_sources PREPEND ${PROJECT_SOURCE_DIR}/runtime/cuda/ REGEX "^[^/]")
set_source_files_properties(${kernel_sources} PROPERTIES LANGUAGE CXX)
add_library(weft-cuda-emulated MODULE ${kernel_sources})
target_link_libraries(weft-cuda-emulated PRIVATE weft_cuda_host weft_cuda_emulator)

# Gives a suite the paths of that module, of the real one, and of the doubles.
function(weft_test_uses_cuda name)
  add_dependencies(${name} weft weft-cuda weft-cuda-emulated)
  target_compile_definitions(${name} PRIVATE
    WEFT_EMULATED_MODULE="$<TARGET_FILE:weft-cuda-emulated>"
    WEFT_REAL_MODULE="$<TARGET_FILE:weft-cuda>"
    WEFT_CUDA_DOUBLES="$<TARGET_FILE:weft_cuda_doubles>")
endfunction()

weft_test(cuda_kernels_test LIBRARIES weft_op_harness weft_gpu weft_test_support)
target_compile_definitions(cuda_kernels_test PRIVATE WEFT_CUDA_SOURCES="${PROJECT_SOURCE_DIR}/runtime/cuda")
weft_test_uses_cuda(cuda_kernels_test)
foreach(suite cuda_launch cuda_training)
  weft_test(${suite}_test LIBRARIES weft_test_support)
  weft_test_uses_cuda(${suite}_test)
endforeach()

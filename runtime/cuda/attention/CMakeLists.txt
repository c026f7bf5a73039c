# The front end is large and only builds descriptions, so one file has it, lightly optimised.
add_library(weft_cudnn_graph STATIC cudnn_graph.cpp)
target_include_directories(weft_cudnn_graph SYSTEM PRIVATE ${CUDNN_FRONTEND_INCLUDE_DIR})
target_compile_definitions(weft_cudnn_graph PRIVATE CUDNN_FRONTEND_SKIP_JSON_LIB)
target_compile_options(weft_cudnn_graph PRIVATE -O1 -ffunction-sections)
target_link_libraries(weft_cudnn_graph PRIVATE weft_core weft_cuda_headers)
target_link_libraries(weft_cuda_host PUBLIC weft_cudnn_graph)

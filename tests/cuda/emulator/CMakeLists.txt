find_package(Boost REQUIRED COMPONENTS context)

add_library(weft_cuda_emulator STATIC grid.cpp)
target_link_libraries(weft_cuda_emulator PUBLIC weft_cuda_doubles PRIVATE Boost::context weft_core)
# A GPU faults on a misaligned vector, where this processor would carry on.
target_compile_options(weft_cuda_emulator INTERFACE
  "SHELL:-include ${CMAKE_CURRENT_SOURCE_DIR}/device_code.h" -Wno-unknown-pragmas
  -fno-strict-aliasing -fsanitize=alignment -fsanitize-undefined-trap-on-error)
# TSan cannot follow a switch between fibers.
target_compile_options(weft_cuda_emulator PUBLIC -fno-sanitize=thread)
